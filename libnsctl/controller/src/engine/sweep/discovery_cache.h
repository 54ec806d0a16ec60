// Shares discovery between namespaces without missing a type (safety rule 2).
//
// A namespace asks for a snapshot whose fetch began after its hold ended. Both
// moments are read off the local monotonic clock, and first sight comes after
// the deletion, so neither clock skew nor the deletionTimestamp's whole seconds
// can make a snapshot look newer than it is.
#pragma once

#include <map>
#include <span>
#include <string>

#include "engine/context.h"
#include "engine/waiters.h"
#include "kube/discovery.h"

namespace nsctl::controller {

class DiscoveryCache {
 public:
  explicit DiscoveryCache(Context& context) : context_(context), discoverer_(context.client) {}

  // `not_before` must not lie in the future. `done` never runs before Get returns.
  Handle Get(TimePoint not_before, Done<absl::StatusOr<SnapshotRef>> done);

  // Until when a namespace may be finalized on its proof for these types.
  TimePoint CoveredUntil(const Snapshot& proof) const {
    const bool renewed = latest_.get() != &proof && proof.Covers(*latest_);
    return (renewed ? *latest_ : proof).ended + context_.config.discovery.max_age;
  }

  // Tells the observer that one more namespace was served.
  void RecordUse() { context_.observer.OnDiscoveryUsed(!std::exchange(fetch_uncharged_, false)); }

  // Of the latest snapshot, if any.
  std::span<const std::string> unfenced_groups() const {
    return latest_ ? std::span(latest_->unfenced_groups) : std::span<const std::string>();
  }
  std::int64_t type_count() const { return latest_ ? std::ssize(latest_->types) : 0; }

 private:
  void Fetch(int failures = 0);
  void Store(kube::Discovered found, TimePoint began);

  Context& context_;
  kube::Discoverer discoverer_;
  SnapshotRef latest_;
  // By subject, the warnings that the latest snapshot gives cause for.
  std::map<std::string, std::string> warnings_;
  bool fetch_uncharged_ = false;
  Waiters<absl::StatusOr<SnapshotRef>> waiters_;
  bool fetching_ = false;
  Handle fetch_;
};

}  // namespace nsctl::controller
