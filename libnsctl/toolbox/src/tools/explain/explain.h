// nsctl/explain.h, on a client that is already open.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "nsctl/explain.h"
#include "tools/common.h"

namespace nsctl::tools {

// For each namespace that this command has just failed to delete, what its controller last
// reported. The advice for those is never to delete them again.
using FailedSweeps = std::map<std::string, std::string>;

// With no names in `query`, it explains the terminating namespaces that match.
Task<absl::StatusOr<std::vector<Explanation>>> Explain(TaskClient& client,
                                                       const NamespaceQuery& query,
                                                       const FailedSweeps& failed_sweeps);

}  // namespace nsctl::tools
