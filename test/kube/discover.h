// Discovery as a blocking call.
#pragma once

#include <optional>

#include "kube/discovery.h"
#include "net/http/event_loop.h"

namespace nsctl::test {

class BlockingDiscoverer {
 public:
  explicit BlockingDiscoverer(const ClusterConfig& cluster)
      : loop_(*http::EventLoop::Open(cluster)) {}

  absl::StatusOr<kube::Discovered> Fetch() {
    std::optional<absl::StatusOr<kube::Discovered>> result;
    const Handle fetch = discoverer_.Fetch([&](auto found) { result = std::move(found); });
    loop_->RunUntil([&] { return result.has_value(); });
    return *std::move(result);
  }

 private:
  std::unique_ptr<http::EventLoop> loop_;
  kube::ApiClient client_{loop_->connection(), {}};
  kube::Discoverer discoverer_{client_};
};

}  // namespace nsctl::test
