// Puts a Clock and a Transport on an Asio executor: the host's, or a private one.
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>

#include "net/http/asio_stream.h"
#include "net/http/event_loop.h"
#include "net/http/transport.h"
#include "nsctl/asio.h"

namespace nsctl::http {
namespace {

class AsioClock final : public Clock {
 public:
  explicit AsioClock(boost::asio::any_io_executor strand) : strand_(std::move(strand)) {}

  TimePoint Now() const override { return std::chrono::steady_clock::now(); }
  WallTime WallNow() const override { return std::chrono::system_clock::now(); }

  Handle Schedule(Duration delay, std::function<void()> callback) override {
    auto alarm = std::make_shared<Alarm>(strand_, std::move(callback));
    alarm->timer.expires_after(std::max(delay, Duration::zero()));
    // A timer that has already expired cannot be cancelled, so the handle takes the callback away.
    alarm->timer.async_wait([alarm](const boost::system::error_code&) {
      if (const auto due = std::exchange(alarm->callback, nullptr)) due();
    });
    return Handle([alarm] {
      if (const auto dropped = std::exchange(alarm->callback, nullptr)) alarm->timer.cancel();
    });
  }

  void Post(std::function<void()> callback) override {
    boost::asio::post(strand_, std::move(callback));
  }

 private:
  struct Alarm {
    Alarm(const boost::asio::any_io_executor& strand, std::function<void()> due)
        : timer(strand), callback(std::move(due)) {}

    boost::asio::steady_timer timer;
    std::function<void()> callback;
  };

  const boost::asio::any_io_executor strand_;
};

absl::StatusOr<Connection> ConnectOnStrand(const boost::asio::any_io_executor& strand,
                                           const ClusterConfig& cluster) {
  auto clock = std::make_shared<AsioClock>(strand);
  auto transport = MakeTransport(cluster, clock, [strand] { return MakeAsioStream(strand); });
  if (!transport.ok()) return transport.status();
  return Connection{std::move(clock), *std::move(transport)};
}

class AsioEventLoop final : public EventLoop {
 public:
  // One thread runs the context, so it is a strand already.
  absl::Status Connect(const ClusterConfig& cluster) {
    absl::StatusOr<Connection> connection = ConnectOnStrand(context_.get_executor(), cluster);
    if (connection.ok()) connection_ = *connection;
    return connection.status();
  }

  const Connection& connection() const override { return connection_; }

  void RunUntil(const std::function<bool()>& done) override {
    while (!done()) context_.run_one();
  }

 private:
  boost::asio::io_context context_{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> keep_waiting_{
      context_.get_executor()};
  Connection connection_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<EventLoop>> EventLoop::Open(const ClusterConfig& cluster) {
  auto loop = std::make_unique<AsioEventLoop>();
  if (absl::Status status = loop->Connect(cluster); !status.ok()) return status;
  return loop;
}

}  // namespace nsctl::http

absl::StatusOr<nsctl::Connection> nsctl::Connect(const boost::asio::any_io_executor& executor,
                                                 const ClusterConfig& cluster) {
  return http::ConnectOnStrand(boost::asio::make_strand(executor), cluster);
}
