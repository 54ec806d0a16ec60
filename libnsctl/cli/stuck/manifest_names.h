// The Namespaces in manifests, for `nsctl delete -f`.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace nsctl::cli {

// Each path is a file, a folder, or "-" for standard input. Objects inside those namespaces go with
// them. Any other object is InvalidArgument, since kubectl would delete it and nsctl would not.
absl::StatusOr<std::vector<std::string>> NamespacesInManifests(
    const std::vector<std::string>& paths);

}  // namespace nsctl::cli
