// nsctl/orphans.h, on a client that is already open.
#pragma once

#include "nsctl/orphans.h"
#include "tools/common.h"

namespace nsctl::tools {

Task<absl::StatusOr<OrphanReport>> FindOrphans(TaskClient& client);
Task<absl::StatusOr<std::vector<Change>>> DeleteOrphans(TaskClient& client,
                                                        std::vector<Orphan> orphans,
                                                        const InspectOptions& options);

}  // namespace nsctl::tools
