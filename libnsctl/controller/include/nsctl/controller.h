// The namespace controller: empties terminating namespaces and finalizes them.
#pragma once

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/config.h"
#include "nsctl/connection.h"
#include "nsctl/explanation.h"
#include "nsctl/observer.h"

namespace nsctl {

// Start fails only on bad configuration; an apiserver that is down is retried.
// `observer` may be null, and must otherwise outlive the Controller. All
// members may be called from any thread.
class Controller {
 public:
  // Runs on a thread of its own. The destructor stops the controller and joins
  // that thread, so it must not run inside an observer call or a `done`.
  static absl::StatusOr<std::unique_ptr<Controller>> Start(const ClusterConfig& cluster,
                                                           const ControllerConfig& config = {},
                                                           Observer* observer = nullptr);

  // Runs on the connection's strand, which the host drives. The destructor asks
  // for a stop and does not wait for it; no observer call follows it. Keep the
  // strand running until the stop is through, or its memory is never freed.
  static absl::StatusOr<std::unique_ptr<Controller>> Start(Connection connection,
                                                           const ControllerConfig& config = {},
                                                           Observer* observer = nullptr);

  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  ~Controller();

  // Asks the controller to drop its work and release its lease, and returns at
  // once. Nothing is lost: the next controller rebuilds all state from the cluster. It first waits
  // up to 2 s for the replies to finalizes that have been sent.
  void Stop();

  // Blocks until the controller has stopped, and returns what OnStopped was
  // given. Do not call it on the thread that drives the controller.
  absl::Status Wait();

  // Deletes a namespace, ahead of the backlog. With an empty UID it is whichever has
  // the name now. `done` runs once, later, on the controller's strand, with:
  //  - state kAbsent: that Namespace object is gone, or was already;
  //  - state kTerminating: it is stuck on these blockers. It has outlasted the hold and
  //    its pods' grace periods by `patience`; zero means no limit. If only a controller's
  //    own work remains, it gets `patience` again for as long as that work shrinks;
  //  - FailedPrecondition: it is among `protected_namespaces`, or outside `namespace_selector`,
  //    or owns a namespace that is;
  //  - Cancelled: the controller has stopped or been destroyed;
  //  - Unavailable: for all of `patience` the DELETE had to wait for a clean-up step;
  //  - another error: the apiserver refused, or kept failing for `patience`.
  //
  // Dropping the Handle cancels `done` and a DELETE that has not left yet, but no deletion
  // that has begun. Any thread may drop this one, also after the Controller has gone;
  // that waits for a `done` in progress on another thread.
  Handle Delete(NamespaceRef ns, Duration patience,
                std::function<void(absl::StatusOr<Explanation>)> done);

  // The call above has DeletePriority::kNormal. A second call can raise a namespace's priority, but
  // not lower it.
  Handle Delete(NamespaceRef ns, Duration patience, DeletePriority priority,
                std::function<void(absl::StatusOr<Explanation>)> done);

  // Replaces these three of ClientConfig, for all that has not yet been sent. No hold
  // starts again. InvalidArgument changes nothing.
  absl::Status SetLimits(double qps, int burst, int max_in_flight);

 private:
  class Impl;
  explicit Controller(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace nsctl
