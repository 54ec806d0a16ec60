// What planning a deletion and carrying it out share.
#pragma once

#include <memory>

#include "nsctl/delete.h"
#include "tools/session.h"

namespace nsctl::tools {

// Refuses a name that is invalid or protected.
absl::Status CheckDeletable(const std::string& name, const DeleteOptions& options);

// Checks `options` first.
absl::StatusOr<std::unique_ptr<Session>> OpenForDeletion(const ClusterConfig& cluster,
                                                         const DeleteOptions& options);

}  // namespace nsctl::tools
