// Finds out why namespaces are stuck in Terminating.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/explanation.h"
#include "nsctl/inspection.h"

namespace nsctl {

// Explains `namespaces`, or every terminating one if none is named, in order of
// name. It sends nothing but GET requests.
absl::StatusOr<std::vector<Explanation>> Explain(const ClusterConfig& cluster,
                                                 const std::vector<std::string>& namespaces = {},
                                                 const InspectOptions& options = {});
Handle Explain(Connection connection, const std::vector<std::string>& namespaces,
               const InspectOptions& options,
               std::function<void(absl::StatusOr<std::vector<Explanation>>)> done);

// The same for a query, whose selector chooses among the terminating namespaces.
Handle ExplainMatching(Connection connection, const NamespaceQuery& query,
                       const InspectOptions& options,
                       std::function<void(absl::StatusOr<std::vector<Explanation>>)> done);

}  // namespace nsctl
