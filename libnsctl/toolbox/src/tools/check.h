// nsctl/check.h, on a client that is already open.
#pragma once

#include "nsctl/check.h"
#include "tools/common.h"

namespace nsctl::tools {

// `config` must be valid.
Task<absl::StatusOr<CheckReport>> Check(TaskClient& client, const ControllerConfig& config);

}  // namespace nsctl::tools
