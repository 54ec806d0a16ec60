#include "engine/supervisor.h"

#include "engine/node_guard.h"

namespace nsctl::controller {

namespace {

constexpr Duration kWaitForLastFinalizes = std::chrono::seconds(2);

// Under `observe` the engine only counts objects, so it needs none of the settings for deleting.
ControllerConfig InEffect(ControllerConfig config) {
  if (!config.observe) return config;
  config.test_cluster = config.clear_early = config.only_requested = false;
  config.guard_reused_names = config.leader_election.enabled = false;
  config.sweep.early_pods = config.sweep.watch_blockers = false;
  config.sweep.census = config.sweep.planner = true;
  config.all_disposable = false;
  config.disposable_selector.clear();
  config.before_pods.clear();
  config.clean_up_steps.clear();
  config.orphan_check_delay = config.slow_deletion = Duration::zero();
  return config;
}

}  // namespace

Supervisor::Supervisor(Connection connection, ControllerConfig config, Observer& observer,
                       std::function<void(absl::Status)> on_stopped)
    : config_(InEffect(std::move(config))),
      on_stopped_(std::move(on_stopped)),
      client_(std::move(connection), config_.client,
              [&observer](const RequestFinished& event) { observer.OnRequestFinished(event); }),
      random_(*config_.random_seed),
      context_{config_, client_.clock(), client_, observer, random_},
      leading_(!config_.leader_election.enabled),
      nodes_quiet_(!config_.test_cluster) {
  if (config_.observe) client_.RefuseWrites();
  if (config_.test_cluster) {
    config_.hold = Duration::zero();
    config_.guard_reused_names = false;
    node_guard_ =
        GuardAgainstLiveNodes(context_, [this](absl::Status verdict) { OnNodesChecked(verdict); });
  }
  if (config_.leader_election.enabled) {
    const auto on_change = [this](bool leading) {
      leading_ = leading;
      Reconcile();
      context_.observer.OnLeadershipChanged(leading);
    };
    election_.emplace(client_, config_.leader_election, random_, on_change,
                      [&observer](const std::string& warning) { observer.OnWarning(warning); });
  }
  Reconcile();
}

Handle Supervisor::Request(const NamespaceRef& ns, DeletePriority priority) {
  const auto place = requests_->emplace(ns.uid, priority);
  if (engine_ && !stopping_) engine_->OnRequested(ns);
  return Handle([requests = requests_, place] { requests->erase(place); });
}

StepsReadiness Supervisor::PrepareSteps(std::string_view json, std::function<void()> on_news) {
  if (engine_ && !stopping_) return engine_->steps().Prepare(json, std::move(on_news));
  return {step_selectors_.CheckOnStandby(kube::Reader().Namespace(json))};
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

    // With the engine gone, what is still sent needs no lease.
    if (!leading_) client_.SetLeaseDeadline(TimePoint::max());
  } else if (!engine_) {
    engine_.emplace(context_, informer_, *requests_);
  }
}

void Supervisor::Stop(const absl::Status& cause) {
  if (std::exchange(stopping_, true)) return;
  const auto finish_after = [this, cause](Duration delay) {
    finish_stopping_ = context_.clock.Schedule(delay, [this, cause] { FinishStopping(cause); });
  };
  if (engine_ && engine_->WindDown([finish_after] { finish_after(Duration::zero()); })) {
    return finish_after(kWaitForLastFinalizes);
  }
  FinishStopping(cause);
}

void Supervisor::FinishStopping(const absl::Status& cause) {
  Reconcile();
  if (!election_) return on_stopped_(cause);
  election_->Resign([this, cause] { on_stopped_(cause); });
}

}  // namespace nsctl::controller
