// Sees each terminating namespace through its phases, and is alone in changing
// them. It works from construction until destruction.
#pragma once

#include <map>
#include <memory>

#include "controller/namespace_feed.h"
#include "controller/read/late_objects.h"
#include "controller/sweep.h"
#include "controller/timetable.h"
#include "controller/wait/wait.h"
#include "controller/write/early_deletion.h"
#include "controller/write/finalizer.h"
#include "policy/phase.h"

namespace nsctl::controller {

class Engine final : private NamespaceFeed::Listener, private IdentityCheck::Directory {
 public:
  explicit Engine(Context& context);
  ~Engine() override;

 private:
  using Phase = policy::Phase;

  // One UID's deletion. Destroying it cancels all of its work (safety rule 4).
  struct Deletion : NamespaceRecord {
    using NamespaceRecord::NamespaceRecord;

    Phase phase = Phase::kQueued;
    int passes = 0;
    TimePoint first_seen;
    TimePoint due;
    TimePoint first_pass_at;
    TimePoint last_pass_at;
    // The types that it was proven empty of.
    SnapshotRef proof;
    // From the first time that it is blocked.
    std::unique_ptr<Wait> wait;
    std::optional<Handle> early_deletion;
    // What its phase consists of: a booking, a pass or a write.
    Handle work;
  };

  void OnTerminating(const kube::ObjectMeta& meta, const kube::NamespaceState& state,
                     std::string_view json) override;
  void OnSettled(const std::string& name) override;
  void OnGap() override;
  void OnListed(const std::set<std::string>& terminating,
                NamespaceFeed::Occasion occasion) override;

  Deletion* Find(std::string_view name) override;
  IdentityCheck::Population Count() const override;
  void OnGone(std::string_view name) override;

  static void Enter(Deletion& deletion, Phase phase);
  static void Book(Deletion& deletion, Timetable& timetable, TimePoint due);
  Deletion& Begin(const kube::ObjectMeta& meta);
  std::weak_ptr<void> StartSweep(Lane lane, const std::vector<NamespaceRecord*>& batch);
  void OnPassEnded(Deletion& deletion, Lane lane, PassResult result);
  void Finalize(Deletion& deletion);
  void OnFinalizeEnded(Deletion& deletion, const absl::StatusOr<FinalizeOutcome>& outcome);
  void Block(Deletion& deletion, const policy::Findings& findings, const absl::Status& write_error);
  void Hasten(Deletion& deletion, const policy::Wake& wake);
  void Finish(Deletion& deletion, Outcome outcome);

  Context& context_;
  const kube::LabelSelector selector_;
  const std::set<std::string> chosen_uids_;
  std::size_t remembered_bytes_ = 0;
  std::uint64_t next_serial_ = 0;
  std::int64_t ever_blocked_ = 0;

  Services services_;
  Timetable full_passes_;
  Timetable rechecks_;
  BlockerMonitor blockers_;
  DeadApiPoll dead_apis_;
  EarlyDeletion early_deletion_;
  LateObjects late_objects_;

  // After all that they hold Handles of. Each key views its deletion's own name.
  std::map<std::string_view, std::unique_ptr<Deletion>> deletions_;
  // Gone from the cluster, and waiting only for the reply to their finalize. By serial.
  std::map<std::uint64_t, std::unique_ptr<Deletion>> departed_;
  NamespaceFeed feed_;
};

}  // namespace nsctl::controller
