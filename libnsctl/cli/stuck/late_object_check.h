// Lets `nsctl delete` look for late objects without keeping its caller waiting.
#pragma once

#include <vector>

#include "../command.h"
#include "nsctl/observer.h"

namespace nsctl::cli {

// Leaves a process behind that runs RemoveLateObjects. It has a session of its own, none of this
// one's descriptors, and no arguments; `ps` shows it as "nsctl late-object-check". It logs in as
// `cluster` says. Call it when no other thread runs.
void DetachLateObjectCheck(const std::vector<NamespaceRef>& namespaces,
                           const ClusterConfig& cluster, const Invocation& invocation);

}  // namespace nsctl::cli
