// Controller::Delete, on the controller's strand: a Deletion that is retried within the caller's
// patience, and explained once that is spent.
#pragma once

#include <functional>
#include <list>

#include "deletion/batched_read.h"
#include "deletion/deletion.h"

namespace nsctl::deletion {

// Must outlive its Handles.
class DeletionRequests {
 public:
  // `config` is the supervisor's.
  DeletionRequests(controller::Supervisor& supervisor, const ControllerConfig& config);

  // `done` runs later, and may drop the Handle.
  Handle Start(NamespaceRef ns, Duration patience,
               std::function<void(absl::StatusOr<Explanation>)> done);

 private:
  class Request;

  void KeepForAWhile(Handle request);

  controller::Supervisor& supervisor_;
  const Duration hold_;
  DeletionServices services_;
  BatchedRead<absl::StatusOr<ProtectedDependents>> dependents_;
  BatchedRead<absl::StatusOr<std::vector<Explanation>>> explanations_;
  // Each is a timer that owns a request: a Handle from Supervisor::Request.
  std::list<Handle> kept_requests_;
};

}  // namespace nsctl::deletion
