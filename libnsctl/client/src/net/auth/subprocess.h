// Runs a plugin's process and collects what it prints.
#pragma once

#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"

namespace nsctl::auth {

// Blocks until the process has exited with status 0, and returns its stdout. It
// is killed on `stop`, on its timeout, or when it prints too much. The error is
// NotFound only if there is no such command.
absl::StatusOr<std::string> CaptureOutput(const ExecPlugin& plugin, const std::stop_token& stop);

}  // namespace nsctl::auth
