// Runs the controller until killed. It uses Asio header-only, as most hosts do,
// while the library compiles Asio separately.
#include <boost/asio/io_context.hpp>
#include <iostream>

#include "nsctl/asio.h"
#include "nsctl/controller.h"

int main() {
  const auto fail = [](const absl::Status& status) {
    std::cerr << status << '\n';
    return 1;
  };
  const auto cluster = nsctl::LoadKubeconfig();
  if (!cluster.ok()) return fail(cluster.status());
  boost::asio::io_context io;
  const auto connection = nsctl::Connect(io.get_executor(), *cluster);
  if (!connection.ok()) return fail(connection.status());
  const auto controller = nsctl::Controller::Start(*connection, {.hold = nsctl::Duration::zero()});
  if (!controller.ok()) return fail(controller.status());
  io.run();
}
