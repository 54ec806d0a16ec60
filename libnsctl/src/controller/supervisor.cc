#include "controller/supervisor.h"

#include "controller/node_guard.h"

namespace nsctl::controller {

Supervisor::Supervisor(Connection connection, ControllerConfig config, Observer& observer,
                       std::function<void(absl::Status)> on_stopped)
    : config_(std::move(config)),
      on_stopped_(std::move(on_stopped)),
      client_(std::move(connection), config_.client, &observer),
      random_(*config_.random_seed),
      context_{config_, client_.clock(), client_, observer, random_},
      leading_(!config_.leader_election.enabled),
      nodes_quiet_(!config_.test_cluster) {
  client_.SetOwnerBounds({config_.workers, config_.parallel_deletes});
  if (config_.observe) {
    onlooker_.emplace(context_);
    return;
  }
  if (config_.test_cluster) {
    config_.hold = Duration::zero();
    config_.guard_reused_names = false;
    node_guard_ =
        GuardAgainstLiveNodes(context_, [this](absl::Status verdict) { OnNodesChecked(verdict); });
  }
  if (config_.leader_election.enabled) {
    election_.emplace(context_, [this](bool leading) {
      leading_ = leading;
      Reconcile();
      context_.observer.OnLeadershipChanged(leading);
    });
  }
  Reconcile();
}

Handle Supervisor::Request(const NamespaceRef& ns) {
  const auto place = requested_uids_->insert(ns.uid);
  if (engine_) engine_->OnRequested(ns);
  return Handle([uids = requested_uids_, place] { uids->erase(place); });
}

void Supervisor::SetLimits(double qps, int burst, int max_in_flight) {
  client_.SetLimits(qps, burst, max_in_flight);
  config_.client = client_.config();
}

void Supervisor::OnNodesChecked(const absl::Status& verdict) {
  if (absl::IsFailedPrecondition(verdict)) return Stop(verdict);
  if (std::exchange(last_node_verdict_, verdict) != verdict && !verdict.ok()) {
    context_.observer.OnWarning(MessageOf(verdict));
  }
  nodes_quiet_ = verdict.ok();
  Reconcile();
}

void Supervisor::Reconcile() {
  if (stopping_ || !leading_ || !nodes_quiet_) {
    engine_.reset();
    onlooker_.reset();
    // With the engine gone, what is still sent needs no lease.
    if (!leading_) client_.SetLeaseDeadline(TimePoint::max());
  } else if (!engine_) {
    engine_.emplace(context_, *requested_uids_);
  }
}

void Supervisor::Stop(const absl::Status& cause) {
  if (std::exchange(stopping_, true)) return;
  Reconcile();
  if (!election_) return on_stopped_(cause);
  election_->Resign([this, cause] { on_stopped_(cause); });
}

}  // namespace nsctl::controller
