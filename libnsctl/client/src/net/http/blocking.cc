#include "nsctl/blocking.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include "net/http/connect.h"
#include "net/http/transport.h"

namespace nsctl {
namespace {

class AsioLoop final : public EventLoop {
 public:
  // One thread runs the context, so it is a strand already.
  absl::Status Connect(const ClusterConfig& cluster) {
    absl::StatusOr<Connection> connection = http::ConnectOnStrand(context_.get_executor(), cluster);
    if (connection.ok()) connection_ = *connection;
    return connection.status();
  }

  const Connection& connection() const override { return connection_; }

  ClusterConfig WithCredentialInHand() const override {
    return http::WithCredentialInHand(*connection_.transport);
  }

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
  auto loop = std::make_unique<AsioLoop>();
  if (absl::Status status = loop->Connect(cluster); !status.ok()) return status;
  return loop;
}

}  // namespace nsctl
