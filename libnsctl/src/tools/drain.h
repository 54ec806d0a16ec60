// Deletes the objects that carry a third party's finalizer while their namespaces are still active,
// so that the operators, Secrets and rights that release them still exist. This is the one
// exception to safety rule 3.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "nsctl/delete.h"
#include "tools/blocking_client.h"

namespace nsctl::tools {

struct DrainReport {
  // OK if the namespaces may now be deleted. DeadlineExceeded if the client gave up first.
  absl::Status status;
  // One for each object that it set out to delete.
  std::vector<Change> changes;
  // By name: why a namespace was left part of the way through, and must not be deleted.
  std::map<std::string, std::string> spared;
};

// Touches nothing unless a dry-run DELETE shows that every namespace of `plan` may go.
// `on_waiting` is told what it waits for.
DrainReport Drain(BlockingClient& client, const DeletionPlan& plan, const DeleteOptions& options,
                  const std::function<void(const std::string&)>& on_waiting);

}  // namespace nsctl::tools
