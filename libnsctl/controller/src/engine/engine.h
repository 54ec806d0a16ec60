// Sees each terminating namespace through its phases, and is alone in changing
// them. It works from construction until destruction.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "engine/finalize/finalizer.h"
#include "engine/namespace_informer.h"
#include "engine/orphans/late_objects.h"
#include "engine/receipts/receipts.h"
#include "engine/steps/clean_up_steps.h"
#include "engine/sweep/early_deletion.h"
#include "engine/sweep/sweep.h"
#include "engine/wait/wait.h"
#include "engine/work_queue.h"
#include "policy/phase.h"

namespace nsctl::controller {

class Engine final : private NamespaceInformer::Listener, private UidCheck::Directory {
 public:
  // `requests` must outlive this.
  Engine(Context& context, NamespaceInformer& informer, const Requests& requests);
  ~Engine() override;

  // The namespace's UID has just been added to `requests`.
  void OnRequested(const NamespaceRef& ns);

  CleanUpSteps& steps() { return *steps_; }

  // Drops all work but the finalizes that have left, whose replies decide their receipts. False if
  // there are none. Otherwise `done` runs after the last reply, and must not destroy this. Only the
  // destructor may follow.
  bool WindDown(Done<> done);

 private:
  using Phase = policy::Phase;

  // One UID's deletion. Destroying it cancels all of its work (safety rule 4).
  struct Deletion : NamespaceRecord {
    using NamespaceRecord::NamespaceRecord;

    Phase phase = Phase::kQueued;
    // What is still to be done during its hold, in this order.
    bool deletes_early = false;
    bool clears_early = false;
    // It is in no queue, since a clean-up step comes before its content.
    bool awaits_step = false;
    int passes = 0;
    TimePoint due;
    TimePoint first_pass_at;
    TimePoint last_pass_at;
    // The types that it was proven empty of.
    SnapshotRef proof;
    // Its deletionTimestamp, on the server's clock.
    std::optional<WallTime> deleted_at;
    bool left_selector = false;
    // Under `observe`: what its controller says that it cannot delete.
    std::string recorded_failure;
    // From the first time that it is blocked.
    std::unique_ptr<Wait> wait;
    // Of the conditions that were last written.
    std::size_t conditions_hash = 0;
    // A finalize was sent and not refused, though no reply said that it took effect.
    bool may_have_finalized = false;
    // The work of its phase: an entry in a WorkQueue, a pass or a write.
    Handle work;
  };

  // The queues of one priority, which never waits for another's last sweep.
  struct WorkQueues {
    WorkQueues(Engine& engine, DeletePriority priority);

    WorkQueue clearings;
    WorkQueue full_passes;
  };

  void OnVersion(const kube::ObjectMeta& meta, std::string_view json) override;
  void OnTerminating(const NamespaceRef& ns, const kube::NamespaceState& state,
                     std::string_view json) override;
  void OnRemoved(const NamespaceRef& ns, const kube::NamespaceState& last_state) override;
  void OnSettled(const std::string& name) override;
  void OnGap() override;
  void OnListed(const std::set<std::string>& terminating,
                NamespaceInformer::Occasion occasion) override;

  Deletion* Find(std::string_view name) override;
  void OnConfirmed(std::string_view name, TimePoint began, std::string_view json) override;
  UidCheck::Population Count() const override;
  void OnGone(std::string_view name) override;
  void OnLeftSelector(std::string_view name) override;

  static void Enter(Deletion& deletion, Phase phase);
  static void AddAt(Deletion& deletion, WorkQueue& queue, TimePoint due);
  WorkQueues& QueuesOf(const Deletion& deletion);
  // Of the writes that follow its last pass.
  static Priority PlaceOf(const Deletion& deletion);
  TimePoint HoldEnd(const Deletion& deletion) const;
  void Begin(NamespaceRef ns, const kube::NamespaceState& state, std::string_view json);
  void Update(Deletion& deletion, const kube::NamespaceState& state, std::string_view json) const;
  void Queue(Deletion& deletion);
  std::weak_ptr<void> StartClearing(Priority place, TimePoint now,
                                    const std::vector<NamespaceRecord*>& batch);
  std::weak_ptr<void> StartSweep(Priority place, TimePoint now,
                                 const std::vector<NamespaceRecord*>& batch);
  std::function<void(policy::ObjectTally)> CounterOf(const Deletion& deletion);
  void OnPassEnded(Deletion& deletion, Lane lane, PassResult result);
  void Finalize(Deletion& deletion);
  void Write(Deletion& deletion, const policy::Findings& findings, NamespaceWrite write,
             std::function<void()> written);
  void LeaveToStock(Deletion& deletion);
  void ReportObserved(Deletion& deletion, const policy::Findings& findings);
  void Block(Deletion& deletion, const policy::Findings& findings, const absl::Status& write_error);
  Wait& BeginWaiting(Deletion& deletion);
  void Report(const Deletion& deletion, Blocked event, Duration retry_in);
  void RequeueSooner(Deletion& deletion, const policy::Wake& wake);
  void Finish(Deletion& deletion, Outcome outcome);

  Context& context_;
  NamespaceInformer& informer_;

  const Requests& requests_;
  // Under `only_requested`: by name, the UIDs of those that nobody has asked for yet.
  std::map<std::string, std::string, std::less<>> unrequested_;
  std::size_t remembered_bytes_ = 0;
  std::int64_t ever_blocked_ = 0;
  bool warned_of_order_ = false;
  std::int64_t awaited_finalizes_ = 0;
  Done<> wound_down_;

  Receipts receipts_{context_,
                     context_.config.observe ? Stage::kWaitingForStock : Stage::kDeleting};
  Services services_;
  WorkQueues in_turn_{*this, DeletePriority::kLow};
  WorkQueues ahead_{*this, DeletePriority::kNormal};
  WorkQueues urgent_{*this, DeletePriority::kUrgent};
  WorkQueue rechecks_;
  BlockerMonitor blockers_;
  DeadApiPoll dead_apis_;
  LateObjects late_objects_;
  // Null while winding down.
  std::unique_ptr<CleanUpSteps> steps_ =
      std::make_unique<CleanUpSteps>(context_, requests_, receipts_);

  // Declared after everything that the deletions keep Handles of. Each key is a view of its
  // deletion's own name.
  std::map<std::string_view, std::unique_ptr<Deletion>> deletions_;
  // Gone from the cluster, and waiting only for the reply to their finalize. By serial.
  std::map<std::uint64_t, std::unique_ptr<Deletion>> departed_;
  Handle listening_;
};

}  // namespace nsctl::controller
