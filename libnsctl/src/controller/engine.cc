#include "controller/engine.h"

#include "controller/write/namespace_writer.h"

namespace nsctl::controller {

Engine::Engine(Context& context)
    : context_(context),
      selector_(*kube::LabelSelector::Parse(context.config.namespace_selector)),
      chosen_uids_(context.config.namespace_uids.begin(), context.config.namespace_uids.end()),
      services_(context, *this, [this] { feed_.Relist(); }),
      full_passes_(services_, Lane::kSmall,
                   [this](const auto& batch) { return StartSweep(Lane::kSmall, batch); }),
      rechecks_(services_, Lane::kRetry,
                [this](const auto& batch) { return StartSweep(Lane::kRetry, batch); }),
      blockers_(context, services_.planner),
      dead_apis_(context, services_.discovery),
      early_deletion_(services_),
      late_objects_(context, services_.discovery, services_.planner),
      feed_(context, *this) {}

Engine::~Engine() {
  for (const auto& [name, deletion] : deletions_) Finish(*deletion, Outcome::kAbandoned);
  for (const auto& [serial, deletion] : departed_) Finish(*deletion, Outcome::kGone);
}

void Engine::OnTerminating(const kube::ObjectMeta& meta, const kube::NamespaceState& state,
                           std::string_view json) {
  services_.guard.OnTerminating(meta, state);
  const bool ours =
      (chosen_uids_.empty() || chosen_uids_.contains(meta.uid)) && selector_.Matches(state.labels);
  Deletion* deletion = Find(meta.name);
  if (deletion != nullptr && (!ours || deletion->ref.uid != meta.uid)) {
    OnGone(meta.name);
    deletion = nullptr;
  }
  if (!ours) return;
  if (deletion == nullptr) deletion = &Begin(meta);
  if (deletion->phase != Phase::kFinished) deletion->object.Remember(json);
}

void Engine::OnSettled(const std::string& name) {
  services_.guard.OnSettled(name);
  OnGone(name);
}

void Engine::OnGap() {
  services_.identity.Invalidate();
  services_.guard.OnGap();
}

void Engine::OnListed(const std::set<std::string>& terminating, NamespaceFeed::Occasion occasion) {
  using enum NamespaceFeed::Occasion;
  services_.guard.OnListed(terminating, /*after_outage=*/occasion == kAfterOutage);
  for (auto next = deletions_.begin(); next != deletions_.end();) {
    Deletion& deletion = *(next++)->second;
    if (!terminating.contains(deletion.ref.name)) {
      OnGone(deletion.ref.name);
    } else if (occasion != kOnRequest && deletion.wait && deletion.wait->is_for_a_failure()) {
      Hasten(deletion, {policy::WakeReason::kServerBack, context_.clock.Now()});
    }
  }
}

Engine::Deletion* Engine::Find(std::string_view name) {
  const auto found = deletions_.find(name);
  return found == deletions_.end() ? nullptr : found->second.get();
}

IdentityCheck::Population Engine::Count() const {
  return {.terminating = std::ssize(deletions_), .blocked = ever_blocked_, .total = feed_.total()};
}

void Engine::OnGone(std::string_view name) {
  auto entry = deletions_.extract(name);
  if (!entry) return;
  Deletion& deletion = *entry.mapped();
  // The watch often reports our finalize before its reply does. That write names
  // the UID, so it is harmless, and cancelling it would cost a connection.
  if (deletion.phase == Phase::kFinalizing) {
    departed_[deletion.serial] = std::move(entry.mapped());
  } else {
    Finish(deletion, Outcome::kGone);
  }
}

void Engine::Enter(Deletion& deletion, Phase phase) {
  NSCTL_INVARIANT(MayFollow(deletion.phase, phase));
  deletion.phase = phase;
}

void Engine::Book(Deletion& deletion, Timetable& timetable, TimePoint due) {
  NSCTL_INVARIANT(deletion.phase == Phase::kQueued || deletion.phase == Phase::kBlocked);
  deletion.work.Reset();
  deletion.due = due;
  deletion.work = timetable.Book(deletion, due);
}

Engine::Deletion& Engine::Begin(const kube::ObjectMeta& meta) {
  auto owned = std::make_unique<Deletion>(NamespaceRef{meta.name, meta.uid}, next_serial_++,
                                          remembered_bytes_);
  Deletion& deletion = *owned;
  deletions_.emplace(deletion.ref.name, std::move(owned));
  deletion.first_seen = context_.clock.Now();
  const TimePoint hold_end = deletion.first_seen + context_.config.hold;
  // The pass deletes pods, so it waits for whatever is to be marked before them.
  const bool waits = !context_.config.before_pods.empty();
  if (!waits) Book(deletion, full_passes_, hold_end);
  if (early_deletion_.enabled()) {
    deletion.early_deletion =
        early_deletion_.Start(deletion, hold_end, [this, &deletion, hold_end, waits] {
          deletion.early_deletion.reset();
          if (waits) Book(deletion, full_passes_, hold_end);
          if (deletion.phase == Phase::kEmpty) Finalize(deletion);
        });
  }
  services_.guard.LookAround();
  context_.observer.OnQueued(deletion.ref);
  return deletion;
}

std::weak_ptr<void> Engine::StartSweep(Lane lane, const std::vector<NamespaceRecord*>& batch) {
  const TimePoint now = context_.clock.Now();
  const auto sweep = std::make_shared<Sweep>(services_, Priority{lane, now});
  TimePoint discovery_after = TimePoint::min();
  for (NamespaceRecord* const record : batch) {
    auto& deletion = static_cast<Deletion&>(*record);
    Enter(deletion, Phase::kSweeping);
    const TimePoint hold_end = deletion.first_seen + context_.config.hold;
    NSCTL_INVARIANT(now >= hold_end);
    discovery_after = std::max(discovery_after, hold_end);
    if (deletion.passes++ == 0) {
      deletion.first_pass_at = now;
    } else {
      IdentityCheck::Forget(deletion);
    }
    if (deletion.wait) {
      // The failure may have come from a type that no longer exists.
      if (deletion.wait->is_for_a_failure()) {
        discovery_after = std::max(discovery_after, deletion.last_pass_at + Duration(1));
      }
      deletion.wait->OnPassStarted();
    }
    deletion.last_pass_at = now;
    deletion.work = sweep->Add({.ns = deletion,
                                .recheck = lane == Lane::kRetry ? &deletion.wait->scope() : nullptr,
                                .is_first = deletion.passes == 1,
                                .done = [this, &deletion, lane](PassResult result) {
                                  OnPassEnded(deletion, lane, std::move(result));
                                }});
    context_.observer.OnPassStarted({deletion.ref, deletion.passes, now - deletion.due});
  }
  sweep->Start(std::min(discovery_after, now));
  return sweep;
}

void Engine::OnPassEnded(Deletion& deletion, Lane lane, PassResult result) {
  deletion.work.Reset();
  if (result.conclusion == policy::Conclusion::kNeedsFullPass) {
    Enter(deletion, Phase::kQueued);
    return Book(deletion, full_passes_, context_.clock.Now());
  }
  if (result.conclusion == policy::Conclusion::kEmpty) {
    Enter(deletion, Phase::kEmpty);
    deletion.proof = *result.findings.discovery;
    return Finalize(deletion);
  }
  Enter(deletion, Phase::kReporting);
  NamespaceWrite write{.conditions = ConditionsFor(result.findings),
                       .priority = {lane, deletion.last_pass_at}};
  deletion.work = WriteNamespace(
      services_, deletion, std::move(write),
      [this, &deletion, findings = std::move(result.findings)](absl::StatusOr<Written> written) {
        if (written.ok() && *written == Written::kNamespaceGone) {
          return Finish(deletion, Outcome::kGone);
        }
        Block(deletion, findings, written.status());
      });
}

void Engine::Finalize(Deletion& deletion) {
  // A delete still on its way could hit the next namespace of this name.
  if (deletion.early_deletion) return;
  deletion.work = RunFinalizer(
      services_, deletion, deletion.proof, deletion.last_pass_at,
      [&deletion] { Enter(deletion, Phase::kFinalizing); },
      [this, &deletion](absl::StatusOr<FinalizeOutcome> outcome) {
        const std::uint64_t serial = deletion.serial;
        OnFinalizeEnded(deletion, outcome);
        departed_.erase(serial);
      });
}

void Engine::OnFinalizeEnded(Deletion& deletion, const absl::StatusOr<FinalizeOutcome>& outcome) {
  using enum FinalizeOutcome;
  const auto is = [&](FinalizeOutcome value) { return outcome.ok() && *outcome == value; };
  if (is(kFinalized)) return Finish(deletion, Outcome::kFinalized);
  if (is(kGone) || departed_.contains(deletion.serial)) return Finish(deletion, Outcome::kGone);
  if (is(kClearanceLapsed)) {
    Enter(deletion, Phase::kEmpty);
    return Finalize(deletion);
  }
  const SnapshotRef proof = std::exchange(deletion.proof, nullptr);
  if (!outcome.ok()) return Block(deletion, {.discovery = proof}, outcome.status());
  Enter(deletion, Phase::kQueued);
  Book(deletion, full_passes_, context_.clock.Now());
}

void Engine::Block(Deletion& deletion, const policy::Findings& findings,
                   const absl::Status& write_error) {
  Enter(deletion, Phase::kBlocked);
  if (!deletion.wait) {
    deletion.wait = std::make_unique<Wait>(
        context_, blockers_, dead_apis_, deletion.ref.name,
        [this, &deletion](const policy::Wake& wake) { Hasten(deletion, wake); });
    ++ever_blocked_;
  }
  auto [wake, event] = deletion.wait->Renew(findings, write_error);
  Book(deletion, wake.NeedsFullPass() ? full_passes_ : rechecks_, wake.at);
  const TimePoint now = context_.clock.Now();
  event.ns = deletion.ref;
  event.pass_duration = now - deletion.last_pass_at;
  event.retry_in = std::max(wake.at - now, Duration::zero());
  context_.observer.OnBlocked(event);
}

void Engine::Hasten(Deletion& deletion, const policy::Wake& wake) {
  if (deletion.phase != Phase::kBlocked) return;
  if (wake.NeedsFullPass()) {
    Book(deletion, full_passes_, std::min(wake.at, deletion.due));
  } else if (wake.at < deletion.due) {
    Book(deletion, rechecks_, wake.at);
  }
}

// The Deletion itself is kept, so that a late watch event does not start it again.
void Engine::Finish(Deletion& deletion, Outcome outcome) {
  if (deletion.phase == Phase::kFinished) return;
  const TimePoint now = context_.clock.Now();
  const TimePoint first_pass_at = deletion.passes > 0 ? deletion.first_pass_at : now;
  const bool booked = deletion.phase == Phase::kQueued || deletion.phase == Phase::kBlocked;
  const Finished event{.ns = deletion.ref,
                       .outcome = outcome,
                       .lag = first_pass_at - deletion.first_seen,
                       .duration = now - first_pass_at,
                       .pass_duration = booked ? Duration::zero() : now - deletion.last_pass_at};
  Enter(deletion, Phase::kFinished);
  // Whoever finalized it, a late create can still land.
  if (outcome != Outcome::kAbandoned) late_objects_.Add(deletion.ref);
  deletion.work.Reset();
  deletion.early_deletion.reset();
  deletion.proof.reset();
  if (std::exchange(deletion.wait, nullptr)) --ever_blocked_;
  deletion.object.Forget();
  context_.observer.OnFinished(event);
}

}  // namespace nsctl::controller
