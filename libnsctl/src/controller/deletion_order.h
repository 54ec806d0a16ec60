// Which types go before which, and which the census reads.
#pragma once

#include "controller/discovery_cache.h"

namespace nsctl::core {

inline int LastTier(const ControllerConfig& config) {
  return static_cast<int>(config.order.size()) + 1;
}

// A type is deleted only once every type of a lower tier is proven gone. Pods
// alone are tier 0 (safety rule 5).
inline int TierOf(const ControllerConfig& config, const kube::ResourceType& type) {
  if (type.IsPods()) return 0;
  const auto entry = std::ranges::find_if(config.order, [&](const std::string& pattern) {
    return pattern == type.Name() || pattern == "*." + type.group;
  });
  return static_cast<int>(entry - config.order.begin()) + 1;
}

// An aggregated API's lists may be virtual, so its types are deleted unasked.
inline bool CanBeCounted(const ControllerConfig& config, const kube::ResourceType& type) {
  return config.sweep.census && !type.aggregated && type.can_list;
}

// Events are one store under two names. Reading the second name only once the
// first is empty saves a delete in nearly every namespace. Returns that second
// name's type, if this applies.
inline TypeRef EventsAlias(const ControllerConfig& config, const Snapshot& snapshot) {
  const auto& types = snapshot.found.types;
  const auto events = types.find("events");
  const auto alias = types.find("events.events.k8s.io");
  const bool applies =
      events != types.end() && alias != types.end() && CanBeCounted(config, *events->second) &&
      CanBeCounted(config, *alias->second) && TierOf(config, *alias->second) == LastTier(config);
  return applies ? alias->second : nullptr;
}

inline bool NeedsCensus(const ControllerConfig& config, const Snapshot& snapshot,
                        const kube::ResourceType& type) {
  return CanBeCounted(config, type) &&
         (type.group != "events.k8s.io" || &type != EventsAlias(config, snapshot).get());
}

}  // namespace nsctl::core
