#include "net/http/connect.h"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>

#include "net/http/asio_stream.h"
#include "net/http/transport.h"
#include "nsctl/asio_connection.h"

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

}  // namespace

absl::StatusOr<Connection> ConnectOnStrand(const boost::asio::any_io_executor& strand,
                                           const ClusterConfig& cluster) {
  auto clock = std::make_shared<AsioClock>(strand);
  auto transport = MakeTransport(cluster, clock, [strand] { return MakeAsioStream(strand); });
  if (!transport.ok()) return transport.status();
  return Connection{std::move(clock), *std::move(transport)};
}

}  // namespace nsctl::http

[[gnu::visibility("default")]] absl::StatusOr<nsctl::Connection> nsctl::Connect(
    const boost::asio::any_io_executor& executor, const ClusterConfig& cluster) {
  return http::ConnectOnStrand(boost::asio::make_strand(executor), cluster);
}
