// nsctl/check.h, on a client that is already open.
#pragma once

#include "nsctl/check.h"
#include "tools/client.h"

namespace nsctl::tools {

// `config` must be valid.
Task<absl::StatusOr<CheckReport>> Check(Client& client, const ControllerConfig& config);

}  // namespace nsctl::tools
