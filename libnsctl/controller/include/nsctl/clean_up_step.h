// Work of the host's that must succeed before a deleted namespace's name is freed.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "absl/status/status.h"
#include "nsctl/connection.h"
#include "nsctl/observer.h"

namespace nsctl {

// The controller keeps `finalizer` on each live namespace that matches. When one is deleted, by
// whomever, it calls `run` until that succeeds, and then removes the finalizer. It needs `patch` on
// namespaces. Only the leader does any of this, and nobody under `observe`.
struct CleanUpStep {
  // Call it once, from any thread, also before `run` has returned. A later call does nothing.
  using Done = std::function<void(absl::Status)>;
  using Function = std::function<Handle(const NamespaceRef& ns, Done done)>;

  // With a domain: "example.com/dns-record". Controllers whose selectors differ must not share it.
  std::string finalizer;

  // Empty means all. It is narrowed by ControllerConfig::namespace_selector.
  std::string label_selector;

  // Begins one attempt, on the controller's strand, and must not block or throw. It may be called
  // again after it has succeeded, as after a restart. The Handle may be empty. It is dropped, on
  // the strand, once the attempt has ended, timed out or is no longer wanted.
  // See nsctl/asio_step.h for a coroutine.
  Function run;

  // This controller deletes nothing in the namespace until the step has succeeded, and
  // Controller::Delete runs it before the DELETE. After someone else's delete, a stock controller
  // gives it only the hold.
  bool before_content = false;

  // Most attempts at once. At least 1.
  int concurrency = 16;

  // An attempt that has not called `done` by then has failed. Must be positive.
  Duration timeout = std::chrono::minutes(1);

  // Takes the finalizer off every live namespace, and runs only for those that are being deleted.
  bool retired = false;
};

}  // namespace nsctl
