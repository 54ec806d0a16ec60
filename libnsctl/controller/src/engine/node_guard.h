// Keeps test-cluster mode, which cuts pods' grace periods and strips finalizers,
// away from any cluster that has a live kubelet.
#pragma once

#include <functional>

#include "engine/context.h"

namespace nsctl::controller {

// Checks at once and then every few seconds. `on_verdict` gets FailedPrecondition, for good, if a
// heartbeat is fresh at the first check, if one is renewed later, or if we may not look. It gets
// any other error for a check that is to be repeated, and otherwise OK. It must not cancel the
// guard.
Handle GuardAgainstLiveNodes(Context& context, std::function<void(absl::Status)> on_verdict);

}  // namespace nsctl::controller
