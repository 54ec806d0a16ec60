// What stands between terminating namespaces and their removal, for Controller::Delete. It names
// the objects and their finalizers. Explain, in the toolbox, goes on to find the causes and the
// cures.
#pragma once

#include <string>
#include <vector>

#include "deletion/common.h"
#include "nsctl/explanation.h"

namespace nsctl::deletion {

// One for each name, in order of name.
Task<absl::StatusOr<std::vector<Explanation>>> ReadBlockers(TaskClient& client,
                                                            const std::vector<std::string>& names);

}  // namespace nsctl::deletion
