#include "engine/wait/dead_api_poll.h"

namespace nsctl::controller {
namespace {

constexpr Duration kDiscoveryPoll = std::chrono::seconds(3);
// Legacy discovery takes a request for each group, so it is asked less often.
constexpr Duration kTimePerDiscoveryRequest = std::chrono::milliseconds(200);

}  // namespace

Handle DeadApiPoll::Subscribe(std::vector<std::string> dead, Notify<> on_change) {
  const auto place =
      subscribers_.emplace(subscribers_.end(), std::move(dead), std::move(on_change));
  if (!poll_) PollAfter(kDiscoveryPoll);
  return Handle([this, place] {
    subscribers_.erase(place);
    if (subscribers_.empty()) poll_.reset();
  });
}

void DeadApiPoll::PollAfter(Duration delay) {
  poll_ = context_.clock.Schedule(delay, [this] {
    poll_ = discovery_.Get(context_.clock.Now() - kDiscoveryPoll / 2,
                           [this](absl::StatusOr<SnapshotRef> snapshot) { OnPolled(snapshot); });
  });
}

void DeadApiPoll::OnPolled(const absl::StatusOr<SnapshotRef>& snapshot) {
  if (!snapshot.ok()) return PollAfter(kDiscoveryPoll);
  const std::vector<std::string> now_dead = (*snapshot)->DeadApis();
  for (auto& [dead, on_change] : subscribers_) {
    if (dead != now_dead) on_change();
  }
  PollAfter(std::max(kDiscoveryPoll, (*snapshot)->found.requests * kTimePerDiscoveryRequest));
}

}  // namespace nsctl::controller
