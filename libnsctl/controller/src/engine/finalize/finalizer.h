// Writes a namespace's conditions, and finalizes one that has been proven empty: if its name may be
// freed (safety rule 8), and its types are still the cluster's (rule 2).
#pragma once

#include "engine/services.h"
#include "policy/namespace_edit.h"

namespace nsctl::controller {

struct NamespaceWrite {
  policy::ConditionsEdit edit;
  Priority priority;
  // The types that it was proven empty of. With them it is finalized, and its conditions are
  // written only if it will outlive that.
  SnapshotRef proof;
  // Runs whenever the write that finalizes leaves.
  std::function<void()> on_finalizing;
};

struct WriteResult {
  enum class Outcome {
    kDone,
    kFailed,
    kGone,
    kLeftSelector,
    // The cluster has other types than the proof covered.
    kNeedsFullPass,
    // A check of the control plane has just given no grounds to finalize.
    kNoGrounds,
  };

  Outcome outcome = Outcome::kDone;
  absl::Status error;
  // A finalize was sent and not refused, whether or not a reply came.
  bool may_have_finalized = false;
  // The server did not take the remembered object, or a later one.
  bool object_is_stale = false;
  bool fence_opened = false;
};

Handle WriteNamespace(Services& services, const NamespaceRecord& ns, NamespaceWrite write,
                      Done<WriteResult> done);

}  // namespace nsctl::controller
