// Runs an Engine whenever it is allowed to: while we lead, if there is an
// election, and while no node is alive, in test-cluster mode.
#pragma once

#include <functional>
#include <optional>

#include "controller/engine.h"
#include "controller/leader_election.h"

namespace nsctl::controller {

// Lives on the connection's strand.
class Supervisor {
 public:
  // `config` must be valid, with its seed and its identity filled in.
  // `on_stopped` runs once, and must not destroy the supervisor.
  Supervisor(Connection connection, ControllerConfig config, Observer& observer,
             std::function<void(absl::Status)> on_stopped);

  void Stop(const absl::Status& cause);

 private:
  void OnNodesChecked(const absl::Status& verdict);
  void Reconcile();

  ControllerConfig config_;
  Notify<absl::Status> on_stopped_;
  kube::ApiClient client_;
  std::mt19937_64 random_;
  Context context_;
  bool leading_;
  bool nodes_quiet_;
  bool stopping_ = false;
  absl::Status last_node_verdict_;
  Handle node_guard_;
  std::optional<LeaderElection> election_;
  std::optional<Engine> engine_;
};

}  // namespace nsctl::controller
