// nsctl/orphans.h, on a client that is already open.
#pragma once

#include "nsctl/orphans.h"
#include "tools/blocking_client.h"

namespace nsctl::tools {

absl::StatusOr<OrphanReport> FindOrphans(BlockingClient& client);
absl::StatusOr<std::vector<Change>> DeleteOrphans(BlockingClient& client,
                                                  std::vector<Orphan> orphans);

}  // namespace nsctl::tools
