// Remembers the types that lately kept a request waiting, as those behind a webhook that hangs do.
// One namespace's trouble counts against that one alone.
#pragma once

#include <map>
#include <string>

#include "base/time.h"

namespace nsctl::policy {

class StallMemory {
 public:
  explicit StallMemory(Duration request_timeout) : threshold_(request_timeout / 4) {}

  void Record(const std::string& type, const std::string& ns, Duration took, TimePoint now) {
    const auto known = stalls_.find(type);
    if (took >= threshold_) {
      const bool lately = known != stalls_.end() && now - known->second.at < kMemory;
      const bool widespread = lately && (known->second.widespread || known->second.ns != ns);
      stalls_[type] = {now, ns, widespread};
    } else if (known != stalls_.end() && ++known->second.quick_since >= kQuickToForget) {
      stalls_.erase(known);
    }
  }

  bool StalledLately(const std::string& type, const std::string& ns, TimePoint now) const {
    const auto known = stalls_.find(type);
    return known != stalls_.end() && now - known->second.at < kMemory &&
           (known->second.widespread || known->second.ns == ns);
  }

 private:
  static constexpr Duration kMemory = std::chrono::minutes(5);
  // A pause of the whole apiserver should not count against a type for long.
  static constexpr int kQuickToForget = 32;

  struct Stall {
    TimePoint at;
    std::string ns;
    bool widespread = false;
    int quick_since = 0;
  };

  Duration threshold_;
  std::map<std::string, Stall> stalls_;
};

}  // namespace nsctl::policy
