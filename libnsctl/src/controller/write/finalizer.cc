#include "controller/write/finalizer.h"

#include "controller/write/namespace_writer.h"

namespace nsctl::controller {
namespace {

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
    activity_ = services_.guard.AwaitLook(ns_.first_seen + services_.context.config.hold,
                                          [this] { Decide(); });
  }

 private:
  void Decide() {
    const policy::Clearance clearance = services_.guard.ClearanceOf(ns_);
    if (!clearance.MayFinalize()) return done_(FinalizeOutcome::kNoGrounds);
    grounds_ = clearance.grounds;
    const Duration too_early = ns_.first_seen + policy::kFenceHold - clock_.Now();
    if (grounds_ == policy::Grounds::kFenced && too_early > Duration::zero()) {
      activity_ = clock_.Schedule(too_early, [this] { Start(); });
      return;
    }
    services_.discovery.IsFresh(*proof_) ? Write() : CheckTypesAgain();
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
    NamespaceWrite write{.conditions = policy::ConditionsFor({.discovery = proof_}),
                         .priority = priority_};
    if (grounds_ == policy::Grounds::kNoStock) {
      write.standing = {policy::kLeftToStockCondition, "False", "NoStockController",
                        "nsctl finalizes it, having found no stock controller"};
    }
    write.finalize_gate = [this](const kube::Verdict& verdict) {
      if (services_.guard.ClearanceOf(ns_).grounds != grounds_)
        return kube::Withhold(clock_, verdict);
      on_sent_();
      verdict(services_.guard.Rely());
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
  policy::Grounds grounds_ = policy::Grounds::kNone;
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
