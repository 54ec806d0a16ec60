// DeleteNamespaces: a Deletion for each namespace of a plan, and a controller for them alone.
#pragma once

#include "nsctl/delete.h"
#include "tools/common.h"

namespace nsctl::tools {

Task<absl::StatusOr<DeletionReport>> DeleteBatch(TaskClient& client, const Connection& connection,
                                                 const DeletionPlan& plan,
                                                 const DeleteOptions& options);

}  // namespace nsctl::tools
