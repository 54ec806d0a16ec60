// nsctl/delete.h, on a client that is already open, with what only the command needs.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tools/deletion_plan.h"
#include "tools/explain.h"

namespace nsctl::tools {

struct DeleteExtras {
  // If not, it returns once the DELETEs are accepted, and runs no controller.
  bool wait = true;
  // Called about once a second, with what is being waited for.
  std::function<void(const DeleteProgress&, const std::string& awaited)> on_status;
  // If set, third parties' finalizers are counted while the controller waits out its hold.
  std::function<void(const std::map<std::string, std::int64_t>&)> on_finalizers;
};

struct DeletionReport {
  // One for each namespace.
  std::vector<Change> changes;
  // One for each object of a drain.
  std::vector<Change> drained;
  bool drain_ran_out_of_time = false;
  // By name: from the start until it was seen to have gone.
  std::map<std::string, Duration> durations;
  // Those that were last seen terminating.
  FailedSweeps stuck;
  // Those in which a webhook may have stalled a create.
  std::vector<NamespaceRef> need_last_look;
};

absl::StatusOr<DeletionReport> DeleteNamespaces(BlockingClient& client, const DeletionPlan& plan,
                                                const DeleteOptions& options,
                                                const DeleteExtras& extras = {});

}  // namespace nsctl::tools
