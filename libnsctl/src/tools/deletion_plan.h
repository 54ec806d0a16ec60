// Chooses the namespaces to delete, and keeps the guarded ones out.
#pragma once

#include <functional>
#include <string>

#include "nsctl/delete.h"
#include "tools/blocking_client.h"

namespace nsctl::tools {

// Leaves namespaces out of a plan.
struct PlanFilter {
  // Those that were created less than this long ago.
  Duration older_than{};
  // A selector's protected matches, which would otherwise fail the plan.
  bool skip_protected = false;
  // Told of each, with the reason.
  std::function<void(const std::string& name, const std::string& why)> on_skipped;
};

absl::StatusOr<DeletionPlan> PlanDeletion(BlockingClient& client, const NamespaceQuery& query,
                                          const DeleteOptions& options,
                                          const PlanFilter& filter = {});

// FailedPrecondition if it is protected. With a null `object`, only the name is looked at.
absl::Status CheckDeletable(const std::string& name, const Json& object,
                            const DeleteOptions& options);

// Why a planned namespace must stay after all, going by its labels now. Empty if it may go.
std::string WhySpared(const Json& object, const DeletionPlan& plan, const DeleteOptions& options);

// A plan may be stale or made by hand, so whatever acts on one checks the guards again.
absl::Status CheckPlan(BlockingClient& client, const DeletionPlan& plan,
                       const DeleteOptions& options);

}  // namespace nsctl::tools
