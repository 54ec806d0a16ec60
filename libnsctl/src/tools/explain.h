// nsctl/explain.h, on a client that is already open.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "nsctl/delete.h"
#include "nsctl/explain.h"
#include "tools/client.h"

namespace nsctl::tools {

// The cause of every blocker that stands for a type that the user may not list.
inline constexpr const char* kMayNotList = "you may not list some types, so more may remain";

// For each namespace that this command has just failed to delete, what its controller last
// reported. The advice for those is never to delete them again.
using FailedSweeps = std::map<std::string, std::string>;

// With no names in `query`, it explains the terminating namespaces that match.
Task<absl::StatusOr<std::vector<Explanation>>> Explain(Client& client, const NamespaceQuery& query,
                                                       const FailedSweeps& failed_sweeps);

}  // namespace nsctl::tools
