// What explain.h, delete.h, unstick.h and orphans.h share.
//
// A call that takes a ClusterConfig blocks the calling thread, and runs its
// callbacks on it.
//
// One that takes a Connection must be made on that connection's strand. It copies
// its arguments and returns at once. Its `done` runs later, once, on the strand,
// unless the Handle has gone; a write that had already left may still take effect.
// A call's limits bound that call. Those of a controller on its Connection bound it too.
//
// Names and messages come from the cluster: escape them before they reach a terminal.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "nsctl/config.h"
#include "nsctl/objects.h"
#include "nsctl/observer.h"

namespace nsctl {

struct InspectOptions {
  ClientConfig client;
  // As in DiscoveryConfig: these being down is reported only where a namespace's
  // controller says that it waits for one.
  std::vector<std::string> stateless_groups = DiscoveryConfig().stateless_groups;
  // Optional. Unstick and DeleteOrphans call it as they go. It must not drop the call's Handle.
  std::function<void(std::size_t settled, std::size_t total)> on_progress;
};

// "shop@3f9c21ab": a name, and at least eight characters from the start of a UID. A call that
// takes names takes these too, and counts one as absent once that Namespace object has gone.
inline constexpr std::size_t kShortestPin = 8;
inline std::string PinnedName(const NamespaceRef& ns) {
  return ns.name + "@" + ns.uid.substr(0, kShortestPin);
}

// At most one of the two may be set.
struct NamespaceQuery {
  // Each may be pinned.
  std::vector<std::string> names;
  std::string label_selector;
};

}  // namespace nsctl
