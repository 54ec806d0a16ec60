// DeleteNamespaces: a Deletion for each namespace of a plan, and a controller for them alone.
#pragma once

#include "nsctl/delete.h"
#include "tools/client.h"

namespace nsctl::api {

tools::Task<absl::StatusOr<DeletionReport>> DeleteBatch(tools::Client& client,
                                                        const Connection& connection,
                                                        const DeletionPlan& plan,
                                                        const DeleteOptions& options);

}  // namespace nsctl::api
