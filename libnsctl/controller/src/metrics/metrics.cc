#include "nsctl/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/enumerators.h"
#include "kube/window.h"

namespace nsctl {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
double InSeconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

// `next_` is told last, as it may destroy this.
class Metrics::Impl final : public Metrics {
 public:
  Impl(const ControllerConfig& config, Observer* next)
      : next_(next == nullptr ? nobody_ : *next),
        hold_(config.test_cluster ? Duration::zero() : config.hold),
        leading_(config.observe || !config.leader_election.enabled) {
    // A series that first appears at 1 hides that step from rate().
    for (const Outcome outcome : Enumerators<Outcome>()) FinishedAs(outcome);
    for (const Stage stage : Enumerators<Stage>()) {
      stage_seconds_[stage] = &stages_.Add({{"stage", std::string(NameOf(stage))}});
    }
    Gauges("nsctl_observing", "1 if it only observes.").Add({}).Set(config.observe ? 1 : 0);
    const int most = config.client.max_in_flight;
    concurrency_limit_.Set(
        config.client.adaptive_concurrency ? std::min(most, kube::Window::kNarrowest) : most);
  }

  void OnSynced() override {
    synced_ = true;
    next_.OnSynced();
  }

  void OnSyncLost(const absl::Status& cause) override {
    synced_ = false;
    next_.OnSyncLost(cause);
  }

  void OnLeadershipChanged(bool leading) override {
    if (!leading) synced_ = false;
    if (!leading) fenced_.Remove(&fenced_.Add({}));
    leading_ = leading;
    next_.OnLeadershipChanged(leading);
  }

  void OnQueued(const NamespaceRef& ns) override {
    adds_.Increment();
    {
      const std::lock_guard lock(mutex_);
      pending_[ns.uid] = {.due = Now() + hold_};
    }
    next_.OnQueued(ns);
  }

  void OnPassStarted(const PassStarted& event) override {
    queue_duration_.Observe(InSeconds(event.queue_wait));
    {
      const std::lock_guard lock(mutex_);
      const auto previous = std::exchange(pending_[event.ns.uid].running_since, Now());
      if (previous) work_duration_.Observe(InSeconds(Now() - *previous));
    }
    next_.OnPassStarted(event);
  }

  void OnBlocked(const Blocked& event) override {
    retries_.Increment();
    adds_.Increment();
    work_duration_.Observe(InSeconds(event.pass_duration));
    {
      const std::lock_guard lock(mutex_);
      Pending& pending = pending_[event.ns.uid];
      pending.due = Now() + event.retry_in;
      pending.running_since.reset();
      pending.blocked_by = event.reason;
    }
    next_.OnBlocked(event);
  }

  void OnFinished(const Finished& event) override {
    FinishedAs(event.outcome).Increment();
    if (event.outcome == Outcome::kFinalized) {
      lag_.Observe(InSeconds(event.lag));
      duration_.Observe(InSeconds(event.duration));
    }
    if (event.pass_duration > Duration::zero()) {
      work_duration_.Observe(InSeconds(event.pass_duration));
    }
    {
      const std::lock_guard lock(mutex_);
      pending_.erase(event.ns.uid);
    }
    next_.OnFinished(event);
  }

  void OnTerminating(const Terminating& event) override {
    {
      const std::lock_guard lock(mutex_);
      const auto entry = present_.try_emplace(event.ns.uid, Present{Now() - event.age}).first;
      entry->second.kept_by_own_finalizer = !event.own_finalizer.empty();
    }
    next_.OnTerminating(event);
  }

  void OnReceipt(const Receipt& receipt) override {
    if (receipt.outcome != Outcome::kAbandoned) {
      (receipt.outcome == Outcome::kFinalized ? until_finalized_ : until_gone_)
          .Observe(InSeconds(receipt.Total()));
      for (const auto& [stage, seconds] : stage_seconds_)
        seconds->Increment(InSeconds(receipt.stages[stage]));
    }
    {
      const std::lock_guard lock(mutex_);
      present_.erase(receipt.ns.uid);
    }
    next_.OnReceipt(receipt);
  }

  void OnFenceChecked(bool fenced) override {
    fenced_.Add({}).Set(fenced ? 1 : 0);
    next_.OnFenceChecked(fenced);
  }

  void OnProgress(const NamespaceProgress& event) override { next_.OnProgress(event); }
  void OnStepAttempted(const StepAttempted& event) override { next_.OnStepAttempted(event); }

  void OnOrphansFound(const OrphansFound& event) override {
    orphans_.Increment(static_cast<double>(event.count));
    orphans_removed_.Increment(static_cast<double>(event.removed));
    next_.OnOrphansFound(event);
  }

  void OnRequestFinished(const RequestFinished& event) override {
    requests_.Add({{"verb", event.verb}, {"code", std::to_string(event.code)}}).Increment();
    if (event.verb != "watch") request_duration_.Observe(InSeconds(event.latency));
    limiter_wait_.Observe(InSeconds(event.limiter_wait));
    if (event.concurrency_limit > 0) concurrency_limit_.Set(event.concurrency_limit);
    // 409 is a race for the Lease that another replica won.
    last_request_served_ = event.code / 100 == 2 || event.code == 409;
    // An open watch outlives the credential that opened it, so the informer alone would not show
    // this.
    if (event.code == 401 || last_request_served_) rejected_ = event.code == 401;
    next_.OnRequestFinished(event);
  }

  void OnDiscoveryUsed(bool cache_hit) override {
    (cache_hit ? hits_ : misses_).Increment();
    next_.OnDiscoveryUsed(cache_hit);
  }

  void OnWarning(const std::string& message) override {
    warnings_.Increment();
    next_.OnWarning(message);
  }

  void OnStopped(const absl::Status& status) override {
    stopped_ = true;
    next_.OnStopped(status);
  }

  bool IsHealthy() const override { return !stopped_; }
  bool IsReady() const override {
    return !stopped_ && (leading_ ? synced_ && !rejected_ : last_request_served_.load());
  }

  std::string Scrape() override {
    RefreshGauges();
    return prometheus::TextSerializer().Serialize(registry_.Collect());
  }

 private:
  struct Pending {
    TimePoint due;
    std::optional<TimePoint> running_since;
    // Kept during a retry, so that the gauge does not flicker.
    std::optional<BlockReason> blocked_by;
  };

  struct Present {
    TimePoint deleted_at;
    bool kept_by_own_finalizer = false;
  };

  static TimePoint Now() { return std::chrono::steady_clock::now(); }

  Counter& FinishedAs(Outcome outcome) {
    return finished_.Add({{"outcome", std::string(NameOf(outcome))}});
  }

  void RefreshGauges() {
    const std::lock_guard lock(mutex_);
    const TimePoint now = Now();
    std::map<BlockReason, int> blocked;
    int depth = 0;
    double unfinished = 0;
    Duration longest{};
    Duration oldest{};
    for (const auto& [uid, present] : present_) {
      oldest = std::max(oldest, now - present.deleted_at);
      if (present.kept_by_own_finalizer) ++blocked[BlockReason::kFinalizers];
    }
    for (const auto& [uid, pending] : pending_) {
      if (pending.blocked_by) ++blocked[*pending.blocked_by];
      if (pending.running_since) {
        unfinished += InSeconds(now - *pending.running_since);
        longest = std::max(longest, now - *pending.running_since);
      } else if (pending.due <= now) {
        ++depth;
      }
    }
    for (const BlockReason reason : Enumerators<BlockReason>()) {
      blocked_.Add({{"reason", std::string(NameOf(reason))}}).Set(blocked[reason]);
    }
    ready_.Set(IsReady() ? 1 : 0);
    leader_.Set(leading_ ? 1 : 0);
    terminating_.Set(static_cast<double>(present_.size()));
    oldest_.Set(InSeconds(oldest));
    depth_.Set(depth);
    unfinished_.Set(unfinished);
    longest_.Set(InSeconds(longest));
  }

  Family<Counter>& Counters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry_);
  }

  Family<Gauge>& Gauges(const char* name, const char* help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry_);
  }

  Histogram& Timing(const char* name, const char* help, const prometheus::Labels& labels = {}) {
    // Dense just above 5 s, where the lag falls with the default hold.
    const Histogram::BucketBoundaries bounds = {0.005, 0.025, 0.1, 0.25, 0.5, 1,   2.5, 5,   5.5,
                                                6,     7.5,   10,  30,   60,  120, 300, 900, 3600};
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry_).Add(labels,
                                                                                      bounds);
  }

  Histogram& DeletionTiming(Outcome outcome) {
    // Most deletions take the hold, a grace period of 30 s, or a share of a burst.
    const Histogram::BucketBoundaries bounds = {1,    2.5, 5,   5.5,  6,    7,    8,  10,
                                                12.5, 15,  20,  30,   40,   60,   90, 120,
                                                180,  300, 600, 1800, 3600, 86400};
    return deletions_.Add({{"outcome", std::string(NameOf(outcome))}}, bounds);
  }

  Observer nobody_;
  Observer& next_;
  const Duration hold_;
  std::atomic<bool> leading_;
  std::atomic<bool> synced_ = false;
  std::atomic<bool> last_request_served_ = false;
  std::atomic<bool> rejected_ = false;
  std::atomic<bool> stopped_ = false;

  std::mutex mutex_;
  // By UID: those that the controller works on, and all that have yet to go.
  absl::flat_hash_map<std::string, Pending> pending_;
  absl::flat_hash_map<std::string, Present> present_;

  prometheus::Registry registry_;
  Family<Histogram>& deletions_ =
      prometheus::BuildHistogram()
          .Name("nsctl_namespace_deletion_seconds")
          .Help("From the deletionTimestamp to gone, whoever finalized it.")
          .Register(registry_);
  Histogram& until_finalized_ = DeletionTiming(Outcome::kFinalized);
  Histogram& until_gone_ = DeletionTiming(Outcome::kGone);
  Family<Counter>& stages_ =
      Counters("nsctl_namespace_stage_seconds_total", "That time, by where it went.");
  std::map<Stage, Counter*> stage_seconds_;
  Family<Gauge>& fenced_ = Gauges("nsctl_fenced", "1 if the last look found the cluster fenced.");
  Histogram& lag_ = Timing("nsctl_namespace_lag_seconds",
                           "From seeing a deletion to the first pass, including the hold.");
  Histogram& duration_ =
      Timing("nsctl_namespace_duration_seconds", "From the first pass to the finalize.");
  Family<Counter>& finished_ =
      Counters("nsctl_namespaces_finished_total", "Namespaces done with, by outcome.");
  Gauge& terminating_ =
      Gauges("nsctl_namespaces_terminating", "Namespaces that have yet to go.").Add({});
  Family<Gauge>& blocked_ = Gauges("nsctl_namespaces_blocked", "Namespaces waiting, by reason.");
  Gauge& oldest_ = Gauges("nsctl_oldest_terminating_seconds",
                          "Time since the oldest of their deletionTimestamps.")
                       .Add({});
  Counter& orphans_ =
      Counters("nsctl_orphans_total", "Objects found in a namespace after its finalize.").Add({});
  Counter& orphans_removed_ =
      Counters("nsctl_orphans_removed_total", "Those of them that were deleted.").Add({});
  Family<Counter>& requests_ =
      Counters("nsctl_requests_total", "Requests by verb and HTTP status; 0 means no reply.");
  Histogram& request_duration_ =
      Timing("nsctl_request_duration_seconds", "Latency of requests other than watches.");
  Histogram& limiter_wait_ =
      Timing("nsctl_limiter_wait_seconds", "Time that requests waited to be sent.");
  Gauge& concurrency_limit_ =
      Gauges("nsctl_concurrency_limit", "The adaptive bound on requests in flight.").Add({});
  Family<Counter>& discovery_ =
      Counters("nsctl_discovery_cache_total", "Discovery snapshots given to namespaces.");
  Counter& hits_ = discovery_.Add({{"result", "hit"}});
  Counter& misses_ = discovery_.Add({{"result", "miss"}});
  Counter& warnings_ =
      Counters("nsctl_warnings_total", "Trouble that belongs to no one namespace.").Add({});
  Gauge& ready_ = Gauges("nsctl_ready", "1 if /readyz passes.").Add({});
  Gauge& leader_ = Gauges("nsctl_leader", "1 if this replica is the one that deletes.").Add({});

  // Named as the stock controller's are, so that its dashboards carry over.
  const prometheus::Labels queue_ = {{"name", "namespace"}};
  Gauge& depth_ = Gauges("workqueue_depth", "Namespaces due and not started.").Add(queue_);
  Gauge& unfinished_ =
      Gauges("workqueue_unfinished_work_seconds", "Total age of the passes running.").Add(queue_);
  Gauge& longest_ =
      Gauges("workqueue_longest_running_processor_seconds", "Age of the oldest pass running.")
          .Add(queue_);
  Counter& adds_ = Counters("workqueue_adds_total", "Namespaces queued or requeued.").Add(queue_);
  Counter& retries_ = Counters("workqueue_retries_total", "Passes that ended blocked.").Add(queue_);
  Histogram& queue_duration_ =
      Timing("workqueue_queue_duration_seconds", "From being due to being started.", queue_);
  Histogram& work_duration_ =
      Timing("workqueue_work_duration_seconds", "Duration of one pass.", queue_);
};

std::unique_ptr<Metrics> Metrics::Create(const ControllerConfig& config, Observer* next) {
  return std::make_unique<Impl>(config, next);
}

}  // namespace nsctl
