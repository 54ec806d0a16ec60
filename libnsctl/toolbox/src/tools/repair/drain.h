// Deletes the objects that carry a third party's finalizer, from their owners down, while their
// namespaces are still active, so that the operators, Secrets and rights that release them still
// exist. This is an exception to safety rule 3.
#pragma once

#include <map>
#include <string>

#include "tools/deletion_plan.h"

namespace nsctl::tools {

// Kept up to date, so that it is right for a drain that is cancelled.
struct DrainState {
  // By UID, each object that it set out to delete.
  std::map<std::string, Change> changes;
  // By name: why a namespace was left part of the way through, and must not be deleted.
  std::map<std::string, std::string> spared;
  // In words.
  std::string awaited;
};

// Touches nothing unless dry runs show that `namespaces`, and what it is to delete in them, may go.
// OK if they may now be deleted.
Task<absl::Status> Drain(TaskClient& client, const std::vector<NamespaceRef>& namespaces,
                         const Guards& guards, const DeleteOptions& options, DrainState& state);

}  // namespace nsctl::tools
