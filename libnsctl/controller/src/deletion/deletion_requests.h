// Controller::Delete, on the controller's strand: a Deletion that is retried within the caller's
// patience, and explained once that is spent.
#pragma once

#include <functional>
#include <list>
#include <map>

#include "deletion/batched_read.h"
#include "deletion/deletion.h"

namespace nsctl::deletion {

// Must outlive its Handles.
class DeletionRequests {
 public:
  // `config` is the supervisor's.
  DeletionRequests(controller::Supervisor& supervisor, const ControllerConfig& config);

  // `done` runs later, and may drop the Handle.
  Handle Start(NamespaceRef ns, Duration patience, DeletePriority priority,
               std::function<void(absl::StatusOr<Explanation>)> done);

 private:
  class Request;

  // Each priority has one, so that its calls wait for no shared read of another's.
  struct Line {
    Line(kube::ApiClient& api, const ControllerConfig& config, DeletePriority priority);

    DeletionServices services;
    BatchedRead<absl::StatusOr<ProtectedDependents>> dependents;
  };

  Line& LineOf(DeletePriority priority);
  void KeepForAWhile(Handle request);

  controller::Supervisor& supervisor_;
  const ControllerConfig config_;
  const Duration hold_;
  std::map<DeletePriority, Line> lines_;
  BatchedRead<absl::StatusOr<std::vector<Explanation>>> explanations_;
  // Each is a timer that owns a request: a Handle from Supervisor::Request.
  std::list<Handle> kept_requests_;
};

}  // namespace nsctl::deletion
