// nsctl/orphans.h, on a client that is already open.
#pragma once

#include "nsctl/orphans.h"
#include "tools/client.h"

namespace nsctl::tools {

Task<absl::StatusOr<OrphanReport>> FindOrphans(Client& client);
Task<absl::StatusOr<std::vector<Change>>> DeleteOrphans(Client& client, std::vector<Orphan> orphans,
                                                        const InspectOptions& options);

}  // namespace nsctl::tools
