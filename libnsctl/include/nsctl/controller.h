// The namespace controller: empties terminating namespaces and finalizes them.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/config.h"
#include "nsctl/connection.h"
#include "nsctl/observer.h"

namespace nsctl {

// Start fails only on bad configuration; an apiserver that is down is retried.
// `observer` may be null, and must otherwise outlive the Controller. All
// members may be called from any thread.
class Controller {
 public:
  // Runs on a thread of its own. The destructor stops the controller and joins
  // that thread, so it must not run inside an observer call.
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
  // once. Nothing is lost: the next controller rebuilds all state from the cluster.
  void Stop();

  // Blocks until the controller has stopped, and returns what OnStopped was
  // given. Do not call it on the thread that drives the controller.
  absl::Status Wait();

 private:
  class Impl;
  explicit Controller(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace nsctl
