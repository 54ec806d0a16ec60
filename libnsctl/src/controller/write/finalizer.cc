#include "controller/write/finalizer.h"

#include "controller/write/namespace_writer.h"

namespace nsctl::controller {
namespace {

constexpr Backoff kNudgeBackoff{.base = std::chrono::milliseconds(250),
                                .max = std::chrono::seconds(30)};

class Finalizer {
 public:
  Finalizer(Services& services, NamespaceRecord& ns, SnapshotRef proof, TimePoint work_began,
            Notify<> on_sent, Done<absl::StatusOr<FinalizeOutcome>> done)
      : services_(services),
        clock_(services.context.clock),
        ns_(ns),
        proof_(std::move(proof)),
        priority_{ns.lane, work_began},
        on_sent_(std::move(on_sent)),
        done_(std::move(done)) {}

  void Start() {
    if (services_.guard.Clearance(ns_.ref.name)) {
      left_.reset();
      return services_.discovery.IsFresh(*proof_) ? Write() : CheckTypesAgain();
    }
    if (!left_) {
      left_ = services_.guard.Leave(ns_.ref.name, [this] {
        activity_ = clock_.Schedule(Duration::zero(), [this] { Start(); });
      });
    }
    Nudge();
  }

 private:
  NamespaceWrite AllClear(NamespaceWrite::Purpose purpose) const {
    return {.conditions = policy::ConditionsFor({.discovery = proof_}),
            .purpose = purpose,
            .priority = priority_};
  }

  void Nudge() {
    changed_since_nudge_ = true;
    if (nudge_ || !services_.guard.NeedsNudge(ns_.ref.name)) return;
    changed_since_nudge_ = false;
    const auto again = [this] {
      nudge_.reset();
      if (left_ && changed_since_nudge_) Nudge();
    };
    nudge_ = WriteNamespace(services_, ns_, AllClear(NamespaceWrite::Purpose::kNudge),
                            [this, again](const absl::StatusOr<Written>& written) {
                              if (written.ok()) return again();
                              changed_since_nudge_ = true;
                              nudge_ = clock_.Schedule(
                                  kNudgeBackoff.After(failed_nudges_++, services_.context.random()),
                                  again);
                            });
  }

  void CheckTypesAgain() {
    activity_ = services_.discovery.Get(proof_->ended, [this](absl::StatusOr<SnapshotRef> now) {
      const auto was_swept = [this](const auto& type) {
        return proof_->found.types.contains(type.first);
      };
      if (!now.ok() || !(*now)->DeadApis().empty() ||
          !std::ranges::all_of((*now)->found.types, was_swept)) {
        return done_(FinalizeOutcome::kNeedsFullPass);
      }
      Write();
    });
  }

  void Write() {
    NamespaceWrite write = AllClear(NamespaceWrite::Purpose::kFinalize);
    write.finalize_gate = [this](const kube::Verdict& verdict) {
      const std::optional<TimePoint> until = services_.guard.Clearance(ns_.ref.name);
      if (!until) return kube::Withhold(clock_, verdict);
      on_sent_();
      verdict(*until);
      return Handle();
    };
    activity_ =
        WriteNamespace(services_, ns_, std::move(write), [this](absl::StatusOr<Written> written) {
          using enum FinalizeOutcome;
          if (absl::IsCancelled(written.status())) return done_(kClearanceLapsed);
          if (!written.ok()) return done_(written.status());
          done_(*written == Written::kDone ? kFinalized : kGone);
        });
  }

  Services& services_;
  Clock& clock_;
  NamespaceRecord& ns_;
  const SnapshotRef proof_;
  const Priority priority_;
  Notify<> on_sent_;
  Done<absl::StatusOr<FinalizeOutcome>> done_;
  bool changed_since_nudge_ = false;
  int failed_nudges_ = 0;
  std::optional<Handle> left_;
  std::optional<Handle> nudge_;
  Handle activity_;
};

}  // namespace

Handle RunFinalizer(Services& services, NamespaceRecord& ns, SnapshotRef proof,
                    TimePoint work_began, Notify<> on_sent,
                    Done<absl::StatusOr<FinalizeOutcome>> done) {
  return Launch<Finalizer>(services, ns, std::move(proof), work_began, std::move(on_sent),
                           std::move(done));
}

}  // namespace nsctl::controller
