// Discovery as a blocking call, through a gateway that counts bytes and can answer for the server.
#pragma once

#include <map>
#include <optional>

#include "kube/discovery.h"
#include "nsctl/blocking.h"

namespace nsctl::test {

class Gateway final : public Transport {
 public:
  explicit Gateway(Connection server) : server_(std::move(server)) {}

  Handle Send(Request request, ResponseHandler handler) override {
    const std::string path = request.target.substr(0, request.target.find('?'));
    if (const auto refusal = refusals.find(path); refusal != refusals.end()) {
      return server_.clock->Schedule({}, [handler, code = refusal->second] {
        handler.on_head({.status = code});
        handler.on_data("the gateway says no");
        handler.on_end(absl::OkStatus());
      });
    }
    handler.on_data = [this, next = handler.on_data](std::string_view bytes) {
      bytes_received += bytes.size();
      next(bytes);
    };
    return server_.transport->Send(std::move(request), std::move(handler));
  }

  // HTTP statuses, by path.
  std::map<std::string, int> refusals;
  std::size_t bytes_received = 0;

 private:
  Connection server_;
};

class BlockingDiscoverer {
 public:
  explicit BlockingDiscoverer(const ClusterConfig& cluster, const ClientConfig& config = {})
      : loop_(*EventLoop::Open(cluster)), client_({loop_->connection().clock, gateway_}, config) {}

  Gateway& gateway() { return *gateway_; }

  absl::StatusOr<kube::Discovered> Fetch() {
    std::optional<absl::StatusOr<kube::Discovered>> result;
    const Handle fetch = discoverer_.Fetch([&](auto found) { result = std::move(found); });
    loop_->RunUntil([&] { return result.has_value(); });
    return *std::move(result);
  }

 private:
  std::unique_ptr<EventLoop> loop_;
  std::shared_ptr<Gateway> gateway_ = std::make_shared<Gateway>(loop_->connection());
  kube::ApiClient client_;
  kube::Discoverer discoverer_{client_};
};

}  // namespace nsctl::test
