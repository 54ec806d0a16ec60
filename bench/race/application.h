// A small application, for a cluster in which the whole kube-controller-manager runs.
#pragma once

#include <string>
#include <vector>

#include "race/stand_in_node.h"
#include "support/control_plane.h"
#include "support/objects.h"

namespace nsctl::bench {

// Two Deployments with three pods in all, a Service, a config map, a secret, and a claim with
// its cluster-scoped volume. The manager adds the rest.
std::vector<test::Object> Application(const std::string& ns, bool has_claim);

// Returns once the manager and `node` have brought every application up. Throws if they do not.
void AwaitApplications(test::ControlPlane& plane, StandInNode& node,
                       const std::vector<std::string>& namespaces, bool have_claims);

}  // namespace nsctl::bench
