// Tells when Namespace objects are removed, which can be long after their finalize.
#pragma once

#include <functional>
#include <map>
#include <random>
#include <set>
#include <string>

#include "kube/api_client.h"

namespace nsctl::api {

inline bool IsRefusal(const absl::Status& status) {
  return absl::IsPermissionDenied(status) || absl::IsUnauthenticated(status);
}

// One watch serves all followers, and runs only while there are any. Without the right to list,
// it has them poll. Must outlive its Handles.
class DepartureWatch {
 public:
  // Neither may drop a Handle of the watch.
  struct Follower {
    std::function<void(const std::string& uid)> on_gone;
    // A departure until now may have been missed, and only a new read can tell, unless its
    // UID is among these, which were just seen.
    std::function<void(const std::set<std::string>& present)> on_gap_closed;
  };

  DepartureWatch(kube::ApiClient& client, std::mt19937_64& random)
      : client_(client), random_(random) {}

  Handle Follow(const std::string& name, Follower follower);

 private:
  void FindVersion();
  void WatchFrom(std::string resource_version);
  void FindVersionAfter(Duration delay);
  void Recover();

  kube::ApiClient& client_;
  std::mt19937_64& random_;
  std::multimap<std::string, Follower> followers_;
  int failures_ = 0;
  Handle activity_;
};

}  // namespace nsctl::api
