// The file in which `nsctl unstick` records each change before making it.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace nsctl::cli {

// Returns once `record` is on disk, on a line of its own. A record that does not fit is taken back.
absl::Status AppendAuditRecord(const std::string& path, const std::string& record);

}  // namespace nsctl::cli
