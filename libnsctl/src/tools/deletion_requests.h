// Controller::Delete, on the controller's strand: sends the DELETE, has the engine take the
// namespace on ahead of the backlog, and finds out what became of it. The answer comes from the
// cluster and not from the engine, so it is true whoever does the work.
#pragma once

#include <functional>
#include <list>
#include <random>

#include "controller/supervisor.h"
#include "nsctl/delete.h"
#include "tools/departure_watch.h"
#include "tools/explain_queue.h"

namespace nsctl::tools {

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

  void KeepForAWhile(Handle ticket);

  controller::Supervisor& supervisor_;
  const DeleteOptions guards_;
  std::mt19937_64 random_;
  DepartureWatch departures_;
  ExplainQueue explanations_;
  // Each is a timer that owns a ticket: a Handle from Supervisor::Request.
  std::list<Handle> kept_tickets_;
};

}  // namespace nsctl::tools
