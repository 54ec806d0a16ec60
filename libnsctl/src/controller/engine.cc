#include "controller/engine.h"

#include "controller/write/namespace_writer.h"
#include "kube/fence.h"
#include "kube/json_fields.h"

namespace nsctl::controller {
namespace {

// Its owner may need the hold, and what is in the namespace.
bool MayHaveForeignFinalizer(std::string_view namespace_json) {
  const kube::Json ns = kube::ParseJson(namespace_json);
  return kube::TextsAt(ns, "/spec/finalizers") != std::vector<std::string>{kube::kOurFinalizer} ||
         !std::ranges::all_of(kube::TextsAt(ns, "/metadata/finalizers"),
                              policy::IsBuiltInFinalizer);
}

}  // namespace

Engine::Timetables::Timetables(Engine& engine, Lane lane)
    : clearings(engine.services_, lane,
                [&engine, lane](const auto& batch) { return engine.StartClearing(lane, batch); }),
      full_passes(engine.services_, lane,
                  [&engine, lane](const auto& batch) { return engine.StartSweep(lane, batch); }) {}

Engine::Engine(Context& context, const std::multiset<std::string>& requested)
    : context_(context),
      selector_(*kube::LabelSelector::Parse(context.config.namespace_selector)),
      chosen_uids_(context.config.namespace_uids.begin(), context.config.namespace_uids.end()),
      requested_uids_(requested),
      services_(context, *this, [this] { feed_.Relist(); }),
      rechecks_(services_, Lane::kRetry,
                [this](const auto& batch) { return StartSweep(Lane::kRetry, batch); }),
      blockers_(context, services_.planner),
      dead_apis_(context, services_.discovery),
      early_deletion_(services_),
      late_objects_(context, services_.discovery, services_.planner, services_.stock_identity),
      feed_(context, *this) {}

Engine::~Engine() {
  for (const auto& [name, deletion] : deletions_) Finish(*deletion, Outcome::kAbandoned);
  for (const auto& [serial, deletion] : departed_) Finish(*deletion, Outcome::kGone);
}

void Engine::OnTerminating(const kube::ObjectMeta& meta, const kube::NamespaceState& state,
                           std::string_view json) {
  const bool ours =
      (chosen_uids_.empty() || chosen_uids_.contains(meta.uid)) && selector_.Matches(state.labels);
  Deletion* deletion = Find(meta.name);
  if (deletion != nullptr && (!ours || deletion->ref.uid != meta.uid)) {
    // It still has our finalizer.
    if (deletion->ref.uid == meta.uid) deletion->finalizes_sent = 0;
    OnGone(meta.name);
    deletion = nullptr;
  }
  unrequested_.erase(meta.name);
  if (!ours) return;
  if (deletion != nullptr) {
    if (deletion->phase != Phase::kFinished) deletion->object.Remember(json);
    deletion->fence_opened = deletion->fence_opened || kube::OpensFence(json);
  } else if (context_.config.only_requested && !requested_uids_.contains(meta.uid)) {
    unrequested_[meta.name] = meta.uid;
  } else {
    Begin({meta.name, meta.uid}, json);
  }
}

void Engine::OnRequested(const NamespaceRef& ns) {
  if (const auto seen = unrequested_.find(ns.name);
      seen != unrequested_.end() && seen->second == ns.uid) {
    unrequested_.erase(seen);
    return Begin(ns, /*json=*/"");
  }
  Deletion* const deletion = Find(ns.name);
  if (deletion == nullptr || deletion->ref.uid != ns.uid) return;
  if (std::exchange(deletion->lane, Lane::kAhead) == Lane::kAhead) return;
  // With a turn it is at the front already, and its deletes must be seen through.
  if (services_.scheduler.HasTurn(*deletion) || deletion->early_deletion) return;
  if (deletion->phase == Phase::kEmpty) return Finalize(*deletion);
  if (deletion->phase == Phase::kSweeping || deletion->phase == Phase::kClearing) {
    Enter(*deletion, Phase::kQueued);
  }
  if (deletion->phase == Phase::kQueued) Queue(*deletion);
}

void Engine::OnSeen(std::string_view json, bool removed) { services_.guard.OnSeen(json, removed); }

void Engine::OnSettled(const std::string& name) {
  unrequested_.erase(name);
  OnGone(name);
}

void Engine::OnGap() { services_.identity.Invalidate(); }

void Engine::OnListed(const std::set<std::string>& terminating, NamespaceFeed::Occasion occasion) {
  using enum NamespaceFeed::Occasion;
  std::erase_if(unrequested_, [&](const auto& seen) { return !terminating.contains(seen.first); });
  for (auto next = deletions_.begin(); next != deletions_.end();) {
    Deletion& deletion = *(next++)->second;
    if (!terminating.contains(deletion.ref.name)) {
      OnGone(deletion.ref.name);
    } else if (occasion != kOnRequest && deletion.wait && deletion.wait->is_for_a_failure()) {
      Hasten(deletion, {policy::WakeReason::kServerBack, context_.clock.Now()});
    }
  }
  services_.guard.OnListed(/*after_outage=*/occasion == kAfterOutage);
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

Engine::Timetables& Engine::TimetablesOf(const Deletion& deletion) {
  return deletion.lane == Lane::kAhead ? ahead_ : in_turn_;
}

TimePoint Engine::HoldEnd(const Deletion& deletion) const {
  return deletion.first_seen + context_.config.hold;
}

void Engine::Begin(NamespaceRef ns, std::string_view json) {
  auto owned = std::make_unique<Deletion>(std::move(ns), next_serial_++, context_.clock.Now(),
                                          remembered_bytes_);
  Deletion& deletion = *owned;
  deletions_.emplace(deletion.ref.name, std::move(owned));
  deletion.object.Remember(json);
  deletion.fence_opened = kube::OpensFence(json);
  if (requested_uids_.contains(deletion.ref.uid)) deletion.lane = Lane::kAhead;
  deletion.clears_early = context_.config.clear_early && !MayHaveForeignFinalizer(json);
  // A pass deletes pods, so it waits for whatever is to be marked before them.
  const bool waits = !context_.config.before_pods.empty();
  if (!waits) Queue(deletion);
  if (early_deletion_.enabled()) {
    deletion.early_deletion =
        early_deletion_.Start(deletion, HoldEnd(deletion), [this, &deletion, waits] {
          deletion.early_deletion.reset();
          if (waits) Queue(deletion);
          if (deletion.phase == Phase::kEmpty) Finalize(deletion);
        });
  }
  context_.observer.OnQueued(deletion.ref);
}

// Books its next pass, as soon as that may be.
void Engine::Queue(Deletion& deletion) {
  const TimePoint now = context_.clock.Now();
  if (deletion.clears_early && now < HoldEnd(deletion)) {
    Book(deletion, TimetablesOf(deletion).clearings, now);
  } else {
    Book(deletion, TimetablesOf(deletion).full_passes,
         deletion.passes == 0 ? HoldEnd(deletion) : now);
  }
}

std::weak_ptr<void> Engine::StartClearing(Lane lane, const std::vector<NamespaceRecord*>& batch) {
  const TimePoint now = context_.clock.Now();
  const auto sweep = std::make_shared<Sweep>(services_, Priority{lane, now});
  TimePoint discovery_after = TimePoint::min();
  for (NamespaceRecord* const record : batch) {
    auto& deletion = static_cast<Deletion&>(*record);
    deletion.clears_early = false;
    if (now >= HoldEnd(deletion)) {
      Queue(deletion);
      continue;
    }
    Enter(deletion, Phase::kClearing);
    discovery_after = std::max(discovery_after, deletion.first_seen);
    deletion.work = sweep->Add({.ns = deletion,
                                .clear_until = HoldEnd(deletion),
                                .is_first = true,
                                .done = [this, &deletion](const PassResult&) {
                                  Enter(deletion, Phase::kQueued);
                                  Queue(deletion);
                                }});
  }
  if (discovery_after != TimePoint::min()) sweep->Start(discovery_after);
  return sweep;
}

std::weak_ptr<void> Engine::StartSweep(Lane lane, const std::vector<NamespaceRecord*>& batch) {
  const TimePoint now = context_.clock.Now();
  const auto sweep = std::make_shared<Sweep>(services_, Priority{lane, now});
  TimePoint discovery_after = TimePoint::min();
  for (NamespaceRecord* const record : batch) {
    auto& deletion = static_cast<Deletion&>(*record);
    Enter(deletion, Phase::kSweeping);
    NSCTL_INVARIANT(now >= HoldEnd(deletion));
    discovery_after = std::max(discovery_after, HoldEnd(deletion));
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
    return Queue(deletion);
  }
  if (result.conclusion == policy::Conclusion::kEmpty) {
    Enter(deletion, Phase::kEmpty);
    deletion.proof = *result.findings.discovery;
    return Finalize(deletion);
  }
  Report(deletion, lane, result.findings, /*standing=*/std::nullopt,
         [this, &deletion, findings = result.findings] {
           Block(deletion, findings, absl::OkStatus());
         });
}

void Engine::Report(Deletion& deletion, Lane lane, policy::Findings findings,
                    std::optional<policy::Condition> standing, std::function<void()> written) {
  deletion.work.Reset();
  Enter(deletion, Phase::kReporting);
  NamespaceWrite write{.conditions = ConditionsFor(findings),
                       .standing = std::move(standing),
                       .priority = {lane, deletion.last_pass_at}};
  deletion.work = WriteNamespace(services_, deletion, std::move(write),
                                 [this, &deletion, findings = std::move(findings),
                                  written = std::move(written)](absl::StatusOr<Written> result) {
                                   if (!result.ok())
                                     return Block(deletion, findings, result.status());
                                   if (*result == Written::kDone) return written();
                                   Finish(deletion, Outcome::kGone);
                                 });
}

// The write brings the stock controller's next pass forward to within 5 s.
void Engine::LeaveToStock(Deletion& deletion) {
  const policy::Grounds grounds = services_.guard.ClearanceOf(deletion).grounds;
  const std::string why = services_.guard.WhyLeft(deletion);
  if (grounds == policy::Grounds::kNone && !context_.config.order.empty() &&
      !std::exchange(warned_of_order_, true)) {
    context_.observer.OnWarning(
        "order cannot be kept: another controller deletes namespaces here, in its own order");
  }
  const auto on_change = [this, &deletion] {
    if (!services_.guard.ClearanceOf(deletion).MayFinalize()) return LeaveToStock(deletion);
    // Its proof may be hours old.
    Enter(deletion, Phase::kQueued);
    Queue(deletion);
  };
  Report(
      deletion, deletion.lane, {.discovery = deletion.proof},
      policy::Condition{policy::kLeftToStockCondition, "True", "NoGrounds", why},
      [this, &deletion, grounds, why, on_change] {
        Enter(deletion, Phase::kLeftToStock);
        if (std::exchange(deletion.wait, nullptr)) --ever_blocked_;
        deletion.work = services_.guard.Leave(deletion, grounds, on_change);
        context_.observer.OnBlocked({.ns = deletion.ref,
                                     .reason = BlockReason::kLeftToStock,
                                     .message = why,
                                     .pass_duration = context_.clock.Now() - deletion.last_pass_at,
                                     .retry_in = ReuseGuard::kLongestPoll});
      });
}

void Engine::Finalize(Deletion& deletion) {
  deletion.work.Reset();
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
  if (is(kNoGrounds)) return LeaveToStock(deletion);
  const SnapshotRef proof = std::exchange(deletion.proof, nullptr);
  if (!outcome.ok()) return Block(deletion, {.discovery = proof}, outcome.status());
  Enter(deletion, Phase::kQueued);
  Queue(deletion);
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
  Book(deletion, wake.NeedsFullPass() ? TimetablesOf(deletion).full_passes : rechecks_, wake.at);
  const TimePoint now = context_.clock.Now();
  event.ns = deletion.ref;
  event.pass_duration = now - deletion.last_pass_at;
  event.retry_in = std::max(wake.at - now, Duration::zero());
  context_.observer.OnBlocked(event);
}

void Engine::Hasten(Deletion& deletion, const policy::Wake& wake) {
  if (deletion.phase != Phase::kBlocked) return;
  if (wake.NeedsFullPass()) {
    Book(deletion, TimetablesOf(deletion).full_passes, std::min(wake.at, deletion.due));
  } else if (wake.at < deletion.due) {
    Book(deletion, rechecks_, wake.at);
  }
}

// The Deletion itself is kept, so that a late watch event does not start it again.
void Engine::Finish(Deletion& deletion, Outcome outcome) {
  if (deletion.phase == Phase::kFinished) return;
  const TimePoint now = context_.clock.Now();
  const TimePoint first_pass_at = deletion.passes > 0 ? deletion.first_pass_at : now;
  const bool booked = deletion.phase == Phase::kQueued || deletion.phase == Phase::kBlocked ||
                      deletion.phase == Phase::kClearing || deletion.phase == Phase::kLeftToStock;
  // Our finalize took effect, though its reply was lost.
  if (outcome == Outcome::kGone && deletion.finalizes_sent > 0) outcome = Outcome::kFinalized;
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
