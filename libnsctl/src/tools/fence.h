// nsctl/fence.h, on a client that is already open.
#pragma once

#include "kube/control_plane_facts.h"
#include "nsctl/fence.h"
#include "tools/client.h"

namespace nsctl::tools {

// `config` must be valid.
Task<kube::ControlPlaneFacts> LookAtControlPlane(Client& client, const ControllerConfig& config);
Task<absl::StatusOr<AppliedFence>> ApplyFence(Client& client, const ControllerConfig& config);
Task<absl::StatusOr<bool>> RemoveFence(Client& client, const FenceRemoval& removal);

}  // namespace nsctl::tools
