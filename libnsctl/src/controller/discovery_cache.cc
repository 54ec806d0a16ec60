#include "controller/discovery_cache.h"

#include <fmt/core.h>

namespace nsctl::core {

std::vector<std::string> Snapshot::DeadApis() const {
  std::vector<std::string> names = found.unparsable;
  for (const kube::FailedGroup& group : found.failed) names.push_back(group.group_version);
  return names;
}

Handle DiscoveryCache::Get(TimePoint not_before, Done done) {
  if (!context_.config.discovery.cache) {
    not_before = context_.clock.Now();
  } else if (latest_ && latest_->began >= not_before && IsFresh(*latest_)) {
    return context_.clock.Schedule(Duration::zero(),
                                   [done = std::move(done), hit = latest_] { done(hit); });
  }
  const std::uint64_t id = next_waiter_++;
  waiters_[id] = {not_before, std::move(done)};
  if (!fetching_) Fetch();
  return Handle([this, id] { waiters_.erase(id); });
}

void DiscoveryCache::Fetch() {
  fetching_ = true;
  if (!context_.config.discovery.cache) discoverer_.ForgetEtags();
  const TimePoint began = context_.clock.Now();
  fetch_ = discoverer_.Fetch([this, began](absl::StatusOr<kube::Discovered> found) {
    const absl::Status status = found.status();
    if (status.ok()) Store(*std::move(found), began);
    const auto result = status.ok() ? absl::StatusOr<SnapshotRef>(latest_) : status;
    // Callbacks add and remove waiters, so none is held across one.
    for (std::uint64_t id = 0, end = next_waiter_;; ++id) {
      const auto next = waiters_.lower_bound(id);
      if (next == waiters_.end() || next->first >= end) break;
      id = next->first;
      if (next->second.not_before <= began) waiters_.extract(next).mapped().done(result);
    }
    fetching_ = false;
    if (!waiters_.empty()) Fetch();
  });
}

void DiscoveryCache::Store(kube::Discovered found, TimePoint began) {
  const auto& stateless_groups = context_.config.discovery.stateless_groups;
  const auto stateless = [&](const kube::FailedGroup& failed) {
    return std::ranges::find(stateless_groups, failed.group) != stateless_groups.end();
  };
  std::vector<std::string> dead;
  for (const kube::FailedGroup& failed : found.failed) {
    dead.push_back(failed.group_version);
    if (std::ranges::find(reported_dead_, failed.group_version) != reported_dead_.end()) continue;
    context_.observer.OnWarning(fmt::format(
        "API {} is unavailable ({}); {}", failed.group_version, failed.cause,
        stateless(failed)
            ? "it stores nothing, so it holds no namespace"
            : "no namespace is finalized until it is back or its APIService is removed"));
  }
  reported_dead_ = std::move(dead);
  std::erase_if(found.failed, stateless);
  latest_ =
      std::make_shared<const Snapshot>(Snapshot{std::move(found), began, context_.clock.Now()});
  fetch_uncharged_ = true;
}

}  // namespace nsctl::core
