// Finalizes a namespace that has been proven empty, if its name may be freed (safety rule 8)
// and its types are still the cluster's (rule 2).
#pragma once

#include "controller/services.h"

namespace nsctl::controller {

enum class FinalizeOutcome {
  kFinalized,
  kGone,
  // The cluster has other types than `proof` covered.
  kNeedsFullPass,
  kClearanceLapsed,
  // A look at the control plane has just given none.
  kNoGrounds,
};

// `on_sent` runs whenever the write that finalizes leaves.
Handle RunFinalizer(Services& services, NamespaceRecord& ns, SnapshotRef proof,
                    TimePoint work_began, Notify<> on_sent,
                    Done<absl::StatusOr<FinalizeOutcome>> done);

}  // namespace nsctl::controller
