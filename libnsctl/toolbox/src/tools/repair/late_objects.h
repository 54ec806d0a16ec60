// The controller's scan for late objects, for a deletion that leaves no controller behind.
#pragma once

#include "tools/common.h"

namespace nsctl::tools {

// Whether some admission webhook covers creates in namespaces, or that cannot be read.
Task<bool> MayStallCreates(TaskClient& client);

// `config` must be valid.
Task<absl::StatusOr<std::vector<OrphansFound>>> RemoveLateObjects(
    TaskClient& client, const std::vector<NamespaceRef>& namespaces,
    const ControllerConfig& config);

}  // namespace nsctl::tools
