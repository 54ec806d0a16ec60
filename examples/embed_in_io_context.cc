// Runs the controller on the host program's own io_context, beside its other work.
#include <boost/asio/io_context.hpp>
#include <chrono>
#include <functional>
#include <iostream>

#include "nsctl/asio.h"
#include "nsctl/controller.h"
#include "nsctl/fake/http_server.h"

namespace {

class FinishListener final : public nsctl::Observer {
 public:
  void OnFinished(const nsctl::Finished& event) override { on_finished(event); }

  std::function<void(const nsctl::Finished&)> on_finished;
};

int Fail(const absl::Status& status) {
  std::cerr << status << '\n';
  return 1;
}

}  // namespace

int main() {
  // A real program gets its ClusterConfig from nsctl::LoadKubeconfig().
  const auto server = nsctl::fake::HttpServer::Start();
  if (!server.ok()) return Fail(server.status());
  absl::Status seeded;
  (*server)->With([&](nsctl::fake::ApiServer& api) {
    seeded.Update(api.CreateE2eNamespace("shop"));
    seeded.Update(api.DeleteNamespace("shop"));
  });
  if (!seeded.ok()) return Fail(seeded);

  boost::asio::io_context io;
  const auto connection = nsctl::Connect(io.get_executor(), (*server)->cluster());
  if (!connection.ok()) return Fail(connection.status());

  FinishListener listener;
  // These settings suit the fake: one apiserver, and no other namespace controller.
  const nsctl::ControllerConfig config{.hold = std::chrono::milliseconds(100),
                                       .guard_reused_names = false};
  const auto controller = nsctl::Controller::Start(*connection, config, &listener);
  if (!controller.ok()) return Fail(controller.status());

  bool finalized = false;
  listener.on_finished = [&](const nsctl::Finished& event) {
    finalized = event.outcome == nsctl::Outcome::kFinalized;
    (*controller)->Stop();
  };

  // Returns once the controller has stopped and the host has nothing left to do.
  io.run();

  std::cout << (finalized ? "shop is gone\n" : "shop was not finalized\n");
  return finalized ? 0 : 1;
}
