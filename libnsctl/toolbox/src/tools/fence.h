// nsctl/fence.h, on a client that is already open.
#pragma once

#include "nsctl/fence.h"
#include "policy/control_plane_facts.h"
#include "tools/common.h"

namespace nsctl::tools {

// `config` must be valid.
Task<policy::ControlPlaneFacts> CheckControlPlane(TaskClient& client,
                                                  const ControllerConfig& config);
Task<absl::StatusOr<AppliedFence>> ApplyFence(TaskClient& client, const ControllerConfig& config);
Task<absl::StatusOr<bool>> RemoveFence(TaskClient& client, const FenceRemoval& removal);

}  // namespace nsctl::tools
