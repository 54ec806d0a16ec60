// Remembers the types that lately kept a request waiting, as those behind a
// webhook that hangs do.
#pragma once

#include <map>
#include <string>

#include "controller/context.h"

namespace nsctl::core {

class StallMemory {
 public:
  explicit StallMemory(const Context& context) : context_(context) {}

  // Returns whether a request that took so long counts as a stall.
  bool Record(const kube::ResourceType& type, Duration took) {
    if (took >= context_.config.client.request_timeout / 4) {
      stalls_[type.Name()] = {context_.clock.Now()};
      return true;
    }
    const auto stall = stalls_.find(type.Name());
    if (stall != stalls_.end() && ++stall->second.quick_since >= kQuickToForget)
      stalls_.erase(stall);
    return false;
  }

  bool StalledLately(const kube::ResourceType& type) const {
    const auto stall = stalls_.find(type.Name());
    return stall != stalls_.end() && context_.clock.Now() - stall->second.at < kMemory;
  }

 private:
  static constexpr Duration kMemory = std::chrono::minutes(5);
  // A pause of the whole apiserver should not be held against a type for long.
  static constexpr int kQuickToForget = 32;

  struct Stall {
    TimePoint at;
    int quick_since = 0;
  };

  const Context& context_;
  std::map<std::string, Stall> stalls_;
};

}  // namespace nsctl::core
