// Runs an Engine whenever it is allowed to: while we lead, if there is an
// election, and while no node is alive, in test-cluster mode.
#pragma once

#include <functional>
#include <optional>

#include "engine/engine.h"
#include "kube/leader_election.h"

namespace nsctl::controller {

// Lives on the connection's strand.
class Supervisor {
 public:
  // `config` must be valid, with its seed and its identity filled in.
  // `on_stopped` runs once, and must not destroy the supervisor.
  Supervisor(Connection connection, ControllerConfig config, Observer& observer,
             std::function<void(absl::Status)> on_stopped);

  void Stop(const absl::Status& cause);

  // While the handle lives, this UID's deletion is taken on with this priority, also under
  // `only_requested`. Work that has begun goes on afterwards. The handle may outlive this.
  Handle Request(const NamespaceRef& ns, DeletePriority priority);

  // Before a DELETE of a live namespace, with the Namespace as it has just been read.
  bool HasSteps() const { return !config_.clean_up_steps.empty(); }
  bool HasStepBeforeContent(const kube::Labels& labels) const {
    return step_selectors_.AnyComesBeforeContent(labels);
  }
  StepsReadiness PrepareSteps(std::string_view json, std::function<void()> on_news);

  // In test-cluster mode, false until the nodes have shown that it is one.
  bool MayDelete() const { return nodes_quiet_ && !stopping_; }

  // They must be valid.
  void SetLimits(double qps, int burst, int max_in_flight);

  // Requests for a caller that waits belong in Lane::kAhead.
  kube::ApiClient& client() { return client_; }
  NamespaceInformer& informer() { return informer_; }

 private:
  void OnNodesChecked(const absl::Status& verdict);
  void Reconcile();
  void FinishStopping(const absl::Status& cause);

  ControllerConfig config_;
  Notify<absl::Status> on_stopped_;
  kube::ApiClient client_;
  std::mt19937_64 random_;
  Context context_;
  bool leading_;
  bool nodes_quiet_;
  bool stopping_ = false;
  absl::Status last_node_verdict_;
  std::shared_ptr<Requests> requests_ = std::make_shared<Requests>();
  const StepSelectors step_selectors_{config_};
  Handle finish_stopping_;
  Handle node_guard_;
  std::optional<kube::LeaderElection> election_;
  NamespaceInformer informer_{context_};
  std::optional<Engine> engine_;
};

}  // namespace nsctl::controller
