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
  // Another controller's wording stays unless we have news, or the two would rewrite each other
  // for ever. With a finalize, they are written only if the namespace will outlive it.
  policy::Conditions conditions;
  // policy::kLeftToStockCondition, which is written in any case. Without it, one that is True goes.
  std::optional<policy::Condition> standing;
  Priority priority;
  // If set, the namespace is finalized.
  kube::Gate finalize_gate;
};

enum class Written { kDone, kNamespaceGone };

Handle WriteNamespace(Services& services, NamespaceRecord& ns, NamespaceWrite write,
                      Done<absl::StatusOr<Written>> done);

}  // namespace nsctl::controller
