// Starts the controller from a timer of its own Asio, and runs until killed.
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <iostream>
#ifdef BOOST_ASIO_SEPARATE_COMPILATION
#include <boost/asio/impl/src.hpp>
#endif

#include "nsctl/controller.h"
#ifdef SHARE_EXECUTOR
#include "nsctl/asio.h"
#endif

int main() {
  boost::asio::io_context io;
  boost::asio::steady_timer timer(io, std::chrono::milliseconds(1));
  bool fired = false;
  timer.async_wait([&](boost::system::error_code) { fired = true; });
  while (!fired) io.run_one();
  io.restart();

#ifdef SHARE_EXECUTOR
  const auto cluster = nsctl::Connect(io.get_executor(), nsctl::LoadKubeconfig().value());
#else
  const auto cluster = nsctl::LoadKubeconfig();
#endif
  nsctl::ControllerConfig config{.hold = nsctl::Duration::zero()};
  config.guard_reused_names = false;
  const auto controller = nsctl::Controller::Start(cluster.value(), config).value();
  io.run();
  std::cerr << controller->Wait() << '\n';
}
