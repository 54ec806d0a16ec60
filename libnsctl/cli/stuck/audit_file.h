// The file in which `nsctl unstick` records each change before making it.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace nsctl::cli {

// Puts `record` on a line of its own, and with `flush` waits until the whole file is on disk. A
// record that does not fit is taken back.
absl::Status AppendAuditRecord(const std::string& path, const std::string& record, bool flush);

}  // namespace nsctl::cli
