// One cluster-wide metadata watch for each type that blocks a namespace, shared
// by all that it blocks. Watches only ever hasten a pass; they prove nothing.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "controller/context.h"

namespace nsctl::core {

class BlockerWatches {
 public:
  enum class Change { kObjectRemoved, kObjectChanged, kWatchLost };

  explicit BlockerWatches(Context& context) : context_(context) {}

  // Returns nothing if the type cannot be watched just now. A watch that others
  // share may be past `resource_version` already, so read the type once more
  // before relying on it. `on_change` must not end any subscription.
  std::optional<Handle> Subscribe(const kube::ResourceType& type, const std::string& ns,
                                  const std::string& resource_version,
                                  std::function<void(Change)> on_change);

 private:
  struct Shared {
    // By namespace.
    std::multimap<std::string, std::function<void(Change)>> subscribers;
    Handle watch;
  };

  Context& context_;
  // By type. Subscribers own the watches.
  std::map<std::string, std::weak_ptr<Shared>> watches_;
  std::map<std::string, TimePoint> unwatchable_until_;
};

}  // namespace nsctl::core
