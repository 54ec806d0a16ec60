// What stands between terminating namespaces and their removal, for Controller::Delete. It names
// the objects and their finalizers. Explain, in the toolbox, goes on to find the causes and the
// cures.
#pragma once

#include <string>
#include <vector>

#include "nsctl/explain.h"
#include "tools/client.h"

namespace nsctl::api {

// One for each name, in order of name.
tools::Task<absl::StatusOr<std::vector<Explanation>>> ReadBlockers(
    tools::Client& client, const std::vector<std::string>& names);

}  // namespace nsctl::api
