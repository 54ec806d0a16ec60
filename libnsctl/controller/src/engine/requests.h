// The deletions that callers wait for, and the place in line that each priority gets.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "kube/lane.h"
#include "nsctl/config.h"

namespace nsctl::controller {

// Each UID once for each of its callers.
using Requests = std::multiset<std::pair<std::string, DeletePriority>>;

// Nothing if no caller waits for it.
inline std::optional<DeletePriority> HighestPriority(const Requests& requests,
                                                     const std::string& uid) {
  auto last = requests.upper_bound({uid, DeletePriority::kUrgent});
  if (last == requests.begin() || (--last)->first != uid) return std::nullopt;
  return last->second;
}

inline kube::Lane LaneOf(DeletePriority priority) {
  return priority == DeletePriority::kLow ? kube::Lane::kSmall : kube::Lane::kAhead;
}

// The oldest work in a lane goes first, so urgent work is dated back.
inline Duration HeadStartOf(DeletePriority priority) {
  return priority == DeletePriority::kUrgent ? kube::kHeadStart : Duration::zero();
}

inline kube::Priority PlaceInLine(DeletePriority priority, TimePoint work_began) {
  return {LaneOf(priority), work_began - HeadStartOf(priority)};
}

}  // namespace nsctl::controller
