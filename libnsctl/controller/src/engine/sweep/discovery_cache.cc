#include "engine/sweep/discovery_cache.h"

#include <fmt/format.h>
#include "policy/grounds.h"

namespace nsctl::controller {
namespace {

// A fetch is several requests, any of which fails it, and a failure costs every
// waiting namespace a backoff. So one that fails quickly is repeated first.
constexpr int kMaxFetchAttempts = 5;
constexpr Backoff kFetchBackoff{.base = std::chrono::milliseconds(50),
                                .max = std::chrono::seconds(1)};
constexpr Duration kQuickFailure = std::chrono::seconds(5);

}  // namespace

Handle DiscoveryCache::Get(TimePoint not_before, Done<absl::StatusOr<SnapshotRef>> done) {
  if (!context_.config.discovery.cache) {
    not_before = context_.clock.Now();
  } else if (latest_ && latest_->began >= not_before &&
             context_.clock.Now() < CoveredUntil(*latest_)) {
    return context_.clock.Schedule(
        Duration::zero(), [done = std::move(done), hit = latest_]() mutable { done(hit); });
  }
  if (!fetching_) Fetch();
  return waiters_.Add(not_before, std::move(done));
}

void DiscoveryCache::Fetch(int failures) {
  fetching_ = true;
  if (!context_.config.discovery.cache) discoverer_.ForgetEtags();
  const TimePoint began = context_.clock.Now();
  fetch_ = discoverer_.Fetch([this, began, failures](absl::StatusOr<kube::Discovered> found) {
    if (!found.ok() && failures + 1 < kMaxFetchAttempts &&
        context_.clock.Now() - began < kQuickFailure) {
      fetch_ = context_.clock.Schedule(kFetchBackoff.After(failures, context_.random()),
                                       [this, failures] { Fetch(failures + 1); });
      return;
    }
    const absl::Status status = found.status();
    if (status.ok()) Store(*std::move(found), began);
    waiters_.Serve(began, status.ok() ? absl::StatusOr<SnapshotRef>(latest_) : status);
    fetching_ = false;
    if (!waiters_.empty()) Fetch();
  });
}

void DiscoveryCache::Store(kube::Discovered found, TimePoint began) {
  const auto& stateless_groups = context_.config.discovery.stateless_groups;
  const auto stateless = [&](const kube::FailedGroup& failed) {
    return std::ranges::find(stateless_groups, failed.group) != stateless_groups.end();
  };
  std::map<std::string, std::string> warnings;
  for (const kube::FailedGroup& failed : found.failed) {
    warnings["api " + failed.group_version] = fmt::format(
        "API {} is unavailable ({}); {}", failed.group_version, failed.cause,
        stateless(failed)
            ? "it stores nothing, so it holds no namespace"
            : "no namespace is finalized until it is back or its APIService is removed");
  }
  if (!found.unchecked.empty()) {
    warnings["unchecked"] =
        "a type that discovery is late to list can be missed: " + found.unchecked;
  }
  std::erase_if(found.failed, stateless);
  Snapshot snapshot = Snapshot::Of(std::move(found), context_.config.sweep.census,
                                   context_.config.order, context_.config.before_pods);
  snapshot.unfenced_groups = policy::UnfencedGroups(snapshot.found, stateless_groups,
                                                    context_.config.fence.aggregated_groups);
  snapshot.began = began;
  snapshot.ended = context_.clock.Now();
  for (const std::string& entry : snapshot.unmatched_names) {
    warnings["name " + entry] =
        fmt::format("the settings name \"{}\", which matches no namespaced type here", entry);
  }
  for (const auto& [subject, warning] : warnings) {
    if (!warnings_.contains(subject)) context_.observer.OnWarning(warning);
  }
  warnings_ = std::move(warnings);
  latest_ = std::make_shared<const Snapshot>(std::move(snapshot));
  fetch_uncharged_ = true;
}

}  // namespace nsctl::controller
