#include "tools/calls/batch_deletion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "deletion/deletion.h"
#include "tools/calls/sweep_status.h"
#include "tools/deletion_plan.h"
#include "tools/explain/explain.h"
#include "tools/repair/drain.h"
#include "tools/repair/late_objects.h"

namespace nsctl::tools {
namespace {

constexpr Duration kProgressInterval = std::chrono::seconds(1);
// For the engine to take a namespace on, and for one that it has finalized to go.
constexpr Duration kSettlingTime = std::chrono::milliseconds(500);

// The report is true at every step, since the work may be cut short at any.
class Batch {
 public:
  Batch(TaskClient& client, const Connection& connection, const DeletionPlan& plan,
        const DeleteOptions& options, const Guards& guards)
      : connection_(connection),
        plan_(plan),
        options_(options),
        services_(client.api(), config_, guards) {
    for (const NamespaceRef& ns : plan.namespaces) {
      report_.changes.push_back({AsObject(ns), kFailed, "it was left as it was"});
    }
  }

  Task<absl::StatusOr<DeletionReport>> Run() {
    const Duration limit = options_.timeout > Duration::zero() ? options_.timeout : kLongestWait;
    const std::optional<absl::Status> status = co_await Within(limit, Work());
    next_progress_.Reset();
    if (!failure_.ok()) co_return failure_;
    if (status && !status->ok()) co_return *status;
    if (status && options_.wait && !deletions_.empty()) TellProgress();
    if (!status && draining_) drain_failure_ = "the drain did not finish";
    report_.drain_ran_out_of_time = !status && draining_;
    ReportDrain();

    NamespaceQuery stuck;
    FailedSweeps last_reports;
    for (const std::size_t index : awaited_) {
      const auto& [name, uid] = plan_.namespaces[index];
      const absl::Status& read = deletions_[index].last_read();
      if (!read.ok())
        Settle(index, kPending, "it is being deleted, but could not be read: " + MessageOf(read));
      stuck.names.push_back(PinnedName({name, uid}));
      last_reports[name] = sweep_.blocked().contains(uid) ? sweep_.blocked().at(uid).message : "";
    }
    for (std::size_t index = 0; may_stall_creates_ && index < deletions_.size(); ++index) {
      if (!deletions_[index].NameHadAnotherLife())
        report_.need_last_look.push_back(plan_.namespaces[index]);
    }
    deletions_.clear();
    // Its controller finishes every namespace as it stops.
    supervisor_.reset();
    std::erase_if(report_.need_last_look,
                  [this](const NamespaceRef& ns) { return !sweep_.WasProvenEmpty(ns.uid); });
    if (options_.wait && options_.explain && !stuck.names.empty()) {
      auto found =
          co_await Within(kLongestWait, tools::Explain(services_.client, stuck, last_reports));
      if (found && found->ok())
        report_.stuck = **std::move(found);
      else if (found && options_.on_warning)
        options_.on_warning(MessageOf(found->status()));
    }
    co_return std::move(report_);
  }

 private:
  using enum Change::Result;

  // Nothing if it was cut short: by `limit`, a stop, or the controller giving up.
  template <typename Result>
  Task<std::optional<Result>> Within(Duration limit, Task<Result> task) {
    std::optional<Result> result;
    if (options_.stop.stop_requested()) co_return result;
    const std::stop_callback on_stop(options_.stop,
                                     [&clock = clock_, weak = std::weak_ptr(ended_)] {
                                       clock.Post([weak] {
                                         if (const auto ended = weak.lock()) ended->Ring();
                                       });
                                     });
    const RunningTask<Result> running(clock_, std::move(task), [&](Result given) {
      result = std::move(given);
      ended_->Ring();
    });
    co_await ended_->WaitFor(std::min(limit, kLongestWait));
    co_return std::move(result);
  }

  Task<absl::Status> Work() {
    TaskClient& client = services_.client;
    const auto known = co_await CheckPlan(client, plan_, services_.guards);
    if (!known.ok() || plan_.namespaces.empty()) co_return known.status();
    const std::vector<std::string> names = NamesOf(plan_.namespaces);
    const auto dependents = co_await FindProtectedDependents(client, names, services_.guards);
    if (!dependents.ok()) co_return dependents.status();
    if (const auto first = dependents->of.begin(); first != dependents->of.end()) {
      co_return Guards::Refusal(first->first, first->second);
    }
    is_tenant_ = !dependents->may_list_namespaces;
    if (options_.wait) StartController();
    // A cluster that is no test cluster must be refused before anything is deleted.
    if (options_.wait && config_.test_cluster) co_await synced_.Wait();
    if (!sweep_.refusal().ok()) co_return Cannot("list namespaces", sweep_.refusal());
    KeepTellingProgress();
    if (options_.drain) {
      std::vector<NamespaceRef> to_drain = plan_.namespaces;
      std::erase_if(to_drain, [this](const NamespaceRef& ns) { return MayBeStuck(ns); });
      draining_ = true;
      const absl::Status drained =
          co_await Drain(client, to_drain, services_.guards, options_, drain_);
      draining_ = false;
      drain_failure_ = MessageOf(drained);
      if (!drained.ok()) co_return absl::OkStatus();
    }
    std::vector<Task<void>> earlier;
    std::vector<Task<void>> tasks;
    if (may_stall_creates_) tasks.push_back(LookForWebhooks());
    for (const NamespaceRef& ns : plan_.namespaces) {
      deletions_.emplace_back(services_, supervisor_.get(), ns);
      std::optional<Json> object;
      if (known->contains(ns.name)) object = known->at(ns.name);
      if (!services_.guards.go_by_labels()) object.emplace();
      (MayBeStuck(ns) ? earlier : tasks)
          .push_back(SeeOut(deletions_.size() - 1, std::move(object)));
    }
    for (Task<void>& task : earlier) task.Start();
    co_await All(tasks);
    if (!earlier.empty()) co_await AwaitThoseNotStuck();
    co_return absl::OkStatus();
  }

  bool MayBeStuck(const NamespaceRef& ns) const {
    return options_.wait && !options_.wait_for_stuck && plan_.terminating.contains(ns.name);
  }

  // One that an interrupted run left behind needs only to be emptied.
  Task<void> AwaitThoseNotStuck() {
    for (int idle_checks = 0; sending_ > 0 || (!awaited_.empty() && idle_checks < 2);) {
      co_await Sleep(clock_, kSettlingTime);
      const bool busy = std::ranges::any_of(awaited_, [this](std::size_t index) {
        return sweep_.IsAtWork(plan_.namespaces[index].uid);
      });
      idle_checks = busy || sending_ > 0 ? 0 : idle_checks + 1;
    }
    for (const std::size_t index : awaited_) {
      report_.stuck_before.insert(plan_.namespaces[index].name);
      Settle(index, kPending, "it was stuck before this began");
    }
  }

  // It takes on only what a Deletion gives it, so it leaves a drain alone.
  void StartController() {
    ControllerConfig config = config_;
    config.only_requested = true;

    config.leader_election = {};
    config.clean_up_steps.clear();
    config.orphan_check_delay = Duration::zero();
    supervisor_ = std::make_unique<controller::Supervisor>(connection_, std::move(config), sweep_,
                                                           [this](const absl::Status& cause) {
                                                             failure_ = cause;
                                                             ended_->Ring();
                                                           });
  }

  Task<void> LookForWebhooks() { may_stall_creates_ = co_await MayStallCreates(services_.client); }

  Task<void> SeeOut(std::size_t index, std::optional<Json> known) {
    const NamespaceRef& ns = plan_.namespaces[index];
    Deletion& deletion = deletions_[index];
    if (drain_.spared.contains(ns.name)) co_return Spare(index, drain_.spared.at(ns.name));
    Settle(index, kFailed, "no reply came in time");
    ++sending_;
    if (is_tenant_ && options_.wait) co_await deletion.WatchWhileAllowed();
    absl::Status status = co_await deletion.Send(std::move(known));
    --sending_;
    if (!deletion.spared().empty()) co_return Spare(index, deletion.spared());
    if (absl::IsNotFound(status)) co_return Settle(index, kSkipped, "it had already gone");
    if (!status.ok()) co_return Settle(index, kFailed, MessageOf(status));
    Settle(index, kPending, "it is still terminating");

    if (!options_.wait) co_return;

    awaited_.insert(index);
    status = co_await deletion.AwaitDeparture(clock_.Now() + kLongestWait);
    awaited_.erase(index);
    if (!absl::IsNotFound(status)) {
      co_return Settle(
          index, kPending,
          "it is being deleted, but you may no longer read it, as when your rights go with it; "
          "whether it has gone is unknown");
    }
    Settle(index, kDone, "");
    report_.durations[ns.name] = clock_.Now() - started_at_;
  }

  void Settle(std::size_t index, Change::Result result, std::string detail) {
    report_.changes[index] = {AsObject(plan_.namespaces[index]), result, std::move(detail)};
  }

  // Whoever named it must not be told that all went well.
  void Spare(std::size_t index, const std::string& why) {
    Settle(index, plan_.label_selector.empty() ? kFailed : kSkipped, "it " + why);
  }

  void ReportDrain() {
    std::map<std::string, int> losses;
    for (const auto& [uid, change] : drain_.changes) {
      const bool went_with_it =
          change.result == kPending && report_.durations.contains(change.object.ns);
      report_.drained.push_back(went_with_it ? Change{change.object, kDone} : change);
      if (change.result != kFailed) ++losses[change.object.ns];
    }
    std::ranges::sort(report_.drained, {}, [](const Change& change) {
      return std::tie(change.object.ns, change.object.type, change.object.name);
    });
    if (drain_failure_.empty()) return;
    for (Change& change : report_.changes) {
      if (const int lost = losses[change.object.name]; lost > 0) {
        change.detail = fmt::format("it was not deleted, but {} of its objects {}", lost,
                                    lost == 1 ? "was" : "were");
      }
      change.detail += "; " + drain_failure_;
    }
  }

  void KeepTellingProgress() {
    TellProgress();
    next_progress_ = clock_.Schedule(kProgressInterval, [this] { KeepTellingProgress(); });
  }

  void TellProgress() const {
    if (options_.on_objects) options_.on_objects(sweep_.objects().gone, sweep_.objects().left);
    if (!options_.on_progress) return;
    std::map<std::string, int> counts;
    for (const std::size_t index : awaited_)
      ++counts[sweep_.WhatIsAwaited(plan_.namespaces[index].uid)];
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [what, count] : counts) {
      parts.push_back(counts.size() == 1 ? what : fmt::format("{} ({})", what, count));
    }
    const std::size_t gone = std::ranges::count_if(report_.changes, [](const Change& change) {
      return change.result == kDone || change.result == kSkipped;
    });
    options_.on_progress(
        {.total = plan_.namespaces.size(),
         .gone = gone,
         .blocked = sweep_.blocked().size(),
         .awaited = draining_ ? drain_.awaited : fmt::format("{}", fmt::join(parts, ", "))});
  }

  const Connection& connection_;
  const DeletionPlan& plan_;
  const DeleteOptions& options_;
  const ControllerConfig config_ = WithLocalDefaults(options_.controller);
  Clock& clock_ = *connection_.clock;
  const TimePoint started_at_ = clock_.Now();
  const std::shared_ptr<Bell> ended_ = std::make_shared<Bell>(clock_);
  Bell synced_{clock_};

  DeletionReport report_;
  DrainState drain_;
  bool draining_ = false;
  std::string drain_failure_;
  // The caller may not list namespaces, so its rights probably come from inside them.
  bool is_tenant_ = false;
  int sending_ = 0;
  // Until the webhooks show otherwise.
  bool may_stall_creates_ = options_.wait && config_.remove_late_objects &&
                            config_.orphan_check_delay > Duration::zero();
  // Why the controller gave up, if it has.
  absl::Status failure_;
  // Indexes of the namespaces that are being deleted and can still be seen.
  std::set<std::size_t> awaited_;

  SweepStatus sweep_{options_.on_warning, [this] { synced_.Ring(); }};
  DeletionServices services_;
  std::unique_ptr<controller::Supervisor> supervisor_;
  // In the order of the plan.
  std::deque<Deletion> deletions_;
  Handle next_progress_;
};

}  // namespace

Task<absl::StatusOr<DeletionReport>> DeleteBatch(TaskClient& client, const Connection& connection,
                                                 const DeletionPlan& plan,
                                                 const DeleteOptions& options) {
  const absl::StatusOr<Guards> guards = GuardsOf(options, plan.label_selector);
  if (!guards.ok()) co_return guards.status();
  Batch batch(client, connection, plan, options, *guards);
  co_return co_await batch.Run();
}

}  // namespace nsctl::tools
