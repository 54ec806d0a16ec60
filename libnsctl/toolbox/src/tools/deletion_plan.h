// Chooses the namespaces to delete, and keeps the guarded ones out.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "deletion/guards.h"
#include "nsctl/delete.h"
#include "tools/common.h"
#include "tools/namespaces.h"

namespace nsctl::tools {

// Also validates `options`. `chosen_by` is the selector that a plan was made with, if any.
absl::StatusOr<Guards> GuardsOf(const DeleteOptions& options, const std::string& chosen_by = "");

// One Change for each, which is kDone if its DELETE would be accepted or is not needed.
Task<std::vector<Change>> RehearseDeletes(TaskClient& client,
                                          const std::vector<NamespaceRef>& namespaces);
Task<absl::StatusOr<std::vector<Change>>> RehearseDeletion(TaskClient& client,
                                                           const DeletionPlan& plan);

Task<absl::StatusOr<DeletionPlan>> PlanDeletion(TaskClient& client, const NamespaceQuery& query,
                                                const DeleteOptions& options);

// A plan may be stale or made by hand, so whatever acts on one checks the guards again. Returns
// those of its namespaces that this took a read of.
Task<absl::StatusOr<NamespaceObjects>> CheckPlan(TaskClient& client, const DeletionPlan& plan,
                                                 const Guards& guards);

}  // namespace nsctl::tools
