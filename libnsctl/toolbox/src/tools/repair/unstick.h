// nsctl/unstick.h, on a client that is already open.
#pragma once

#include "nsctl/unstick.h"
#include "tools/common.h"

namespace nsctl::tools {

Task<absl::StatusOr<UnstickPlan>> PlanUnstick(TaskClient& client, const NamespaceQuery& query,
                                              const Obstacle& obstacle);
Task<absl::StatusOr<std::vector<Change>>> Unstick(TaskClient& client, const UnstickPlan& plan,
                                                  const UnstickAudit& audit,
                                                  const InspectOptions& options);

absl::Status ValidateObstacle(const Obstacle& obstacle);

// OK if the node is NotReady or gone.
Task<absl::Status> CheckNodeIsLost(TaskClient& client, const std::string& node);

}  // namespace nsctl::tools
