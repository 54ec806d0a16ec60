#include "tools/blocking_client.h"

#include <algorithm>

namespace nsctl::tools {

OwnedConnection::OwnedConnection(std::unique_ptr<EventLoop> opened, const ClientConfig& limits,
                                 RequestTrace trace)
    : event_loop(std::move(opened)),
      transport(
          std::make_shared<MeteredTransport>(event_loop->connection(), limits, std::move(trace))),
      api_client({event_loop->connection().clock, transport}, limits) {}

absl::StatusOr<std::unique_ptr<BlockingClient>> BlockingClient::Open(const ClusterConfig& cluster,
                                                                     const InspectOptions& options,
                                                                     RequestTrace trace) {
  if (absl::Status valid = Validate({.client = options.client}); !valid.ok()) return valid;
  auto loop = EventLoop::Open(cluster);
  if (!loop.ok()) return loop.status();
  return std::make_unique<BlockingClient>(*std::move(loop), options, std::move(trace));
}

BlockingClient::BlockingClient(std::unique_ptr<EventLoop> loop, const InspectOptions& options,
                               RequestTrace trace)
    : OwnedConnection(std::move(loop), options.client, std::move(trace)),
      Client(api_client, options.stateless_groups) {}

Handle BlockingClient::GiveUpWhen(std::function<bool()> condition) {
  const auto entry = reasons_to_give_up_.insert(reasons_to_give_up_.end(), std::move(condition));
  return Handle([this, entry] { reasons_to_give_up_.erase(entry); });
}

Handle BlockingClient::GiveUpAfter(Duration timeout) {
  auto passed = std::make_shared<bool>(false);
  auto timer = std::make_shared<Handle>(clock().Schedule(timeout, [passed] { *passed = true; }));
  return GiveUpWhen([passed, timer] { return *passed; });
}

bool BlockingClient::GaveUp() const {
  return std::ranges::any_of(reasons_to_give_up_, [](const auto& holds) { return holds(); });
}

void BlockingClient::Pause(Duration delay, const std::function<bool()>& enough) {
  const Handle limit = GiveUpAfter(delay);
  loop().RunUntil([&] { return GaveUp() || (enough && enough()); });
}

}  // namespace nsctl::tools
