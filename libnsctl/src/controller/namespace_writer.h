// Writes a namespace's conditions and removes our finalizer (safety rule 6).
//
// Both subresources take all metadata from the request. So each write is the
// whole object as it was read, unknown fields too, with one change; its UID and
// resourceVersion make the server refuse it if anything has moved.
#pragma once

#include <functional>

#include "controller/conditions.h"
#include "controller/job.h"

namespace nsctl::core {

enum class Written { kDone, kNamespaceGone };

// With `finalize`, conditions are written only if the namespace will outlive it.
Handle WriteNamespace(Context& context, Job& job, Conditions conditions, bool finalize, Lane lane,
                      std::function<void(absl::StatusOr<Written>)> done);

}  // namespace nsctl::core
