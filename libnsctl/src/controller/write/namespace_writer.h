// Writes a namespace's conditions and removes our finalizer (safety rule 6).
//
// Both subresources take all metadata from the request. So each write is the
// whole object as it was read, unknown fields too, with one change; its UID and
// resourceVersion make the server refuse it if anything has moved.
#pragma once

#include "controller/services.h"
#include "policy/conditions.h"

namespace nsctl::controller {

struct NamespaceWrite {
  enum class Purpose {
    // Another controller's wording stays unless we have news, or the two would
    // rewrite each other forever.
    kReport,
    // Ours replaces it in any case.
    kNudge,
    // Conditions are written only if the namespace will outlive the finalize.
    kFinalize,
  };

  policy::Conditions conditions;
  Purpose purpose = Purpose::kReport;
  Priority priority;
  kube::Gate finalize_gate;
};

enum class Written { kDone, kNamespaceGone };

Handle WriteNamespace(Services& services, NamespaceRecord& ns, NamespaceWrite write,
                      Done<absl::StatusOr<Written>> done);

}  // namespace nsctl::controller
