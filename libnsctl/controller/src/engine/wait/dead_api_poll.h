// One poll of discovery for every namespace that waits for an API.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "engine/sweep/discovery_cache.h"

namespace nsctl::controller {

// Must outlive the Handles that it returns.
class DeadApiPoll {
 public:
  DeadApiPoll(Context& context, DiscoveryCache& discovery)
      : context_(context), discovery_(discovery) {}

  // `on_change` runs whenever a poll finds other APIs dead than `dead`.
  Handle Subscribe(std::vector<std::string> dead, Notify<> on_change);

 private:
  void PollAfter(Duration delay);
  void OnPolled(const absl::StatusOr<SnapshotRef>& snapshot);

  Context& context_;
  DiscoveryCache& discovery_;
  std::list<std::pair<std::vector<std::string>, Notify<>>> subscribers_;
  std::optional<Handle> poll_;
};

}  // namespace nsctl::controller
