// Sees each terminating namespace through its phases, and is alone in changing
// them. It works from construction until destruction.
#pragma once

#include <map>
#include <memory>

#include "engine/finalize/finalizer.h"
#include "engine/namespace_informer.h"
#include "engine/orphans/late_objects.h"
#include "engine/receipts/receipts.h"
#include "engine/sweep/early_deletion.h"
#include "engine/sweep/sweep.h"
#include "engine/wait/wait.h"
#include "engine/work_queue.h"
#include "policy/phase.h"

namespace nsctl::controller {

class Engine final : private NamespaceInformer::Listener, private UidCheck::Directory {
 public:
  // `requested` contains the UIDs that a caller waits for, and must outlive this.
  Engine(Context& context, NamespaceInformer& informer,
         const std::multiset<std::string>& requested);
  ~Engine() override;

  // The namespace's UID has just been added to `requested`.
  void OnRequested(const NamespaceRef& ns);

 private:
  using Phase = policy::Phase;

  // One UID's deletion. Destroying it cancels all of its work (safety rule 4).
  struct Deletion : NamespaceRecord {
    using NamespaceRecord::NamespaceRecord;

    Phase phase = Phase::kQueued;
    // What is still to be done during its hold, in this order.
    bool deletes_early = false;
    bool clears_early = false;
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

  // The queues of one quick lane.
  struct WorkQueues {
    WorkQueues(Engine& engine, Lane lane);

    WorkQueue clearings;
    WorkQueue full_passes;
  };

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
  TimePoint HoldEnd(const Deletion& deletion) const;
  void Begin(NamespaceRef ns, const kube::NamespaceState& state, std::string_view json);
  void Update(Deletion& deletion, const kube::NamespaceState& state, std::string_view json) const;
  void Queue(Deletion& deletion);
  std::weak_ptr<void> StartClearing(Lane lane, const std::vector<NamespaceRecord*>& batch);
  std::weak_ptr<void> StartSweep(Lane lane, const std::vector<NamespaceRecord*>& batch);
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

  const std::multiset<std::string>& requested_uids_;
  // Under `only_requested`: by name, the UIDs of those that nobody has asked for yet.
  std::map<std::string, std::string, std::less<>> unrequested_;
  std::size_t remembered_bytes_ = 0;
  std::int64_t ever_blocked_ = 0;
  bool warned_of_order_ = false;

  Receipts receipts_{context_,
                     context_.config.observe ? Stage::kWaitingForStock : Stage::kDeleting};
  Services services_;
  WorkQueues in_turn_{*this, Lane::kSmall};
  WorkQueues ahead_{*this, Lane::kAhead};
  WorkQueue rechecks_;
  BlockerMonitor blockers_;
  DeadApiPoll dead_apis_;
  LateObjects late_objects_;

  // Declared after everything that the deletions keep Handles of. Each key is a view of its
  // deletion's own name.
  std::map<std::string_view, std::unique_ptr<Deletion>> deletions_;
  // Gone from the cluster, and waiting only for the reply to their finalize. By serial.
  std::map<std::uint64_t, std::unique_ptr<Deletion>> departed_;
  Handle listening_;
};

}  // namespace nsctl::controller
