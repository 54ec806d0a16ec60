#include "controller/engine.h"

#include "kube/fence.h"
#include "kube/json_fields.h"
#include "nsctl/text.h"

namespace nsctl::controller {
namespace {

// Its owner may need the hold, and what is in the namespace.
bool MayHaveForeignFinalizer(std::string_view namespace_json) {
  const kube::Json ns = kube::ParseJson(namespace_json);
  return kube::TextsAt(ns, "/spec/finalizers") != std::vector<std::string>{kube::kOurFinalizer} ||
         !std::ranges::all_of(kube::TextsAt(ns, "/metadata/finalizers"),
                              policy::IsBuiltInFinalizer);
}

std::size_t HashOf(const policy::Conditions& conditions) {
  std::string all;
  for (const policy::Condition& condition : conditions)
    all.append(condition.reason).append(condition.message);
  return std::hash<std::string>()(all);
}

}  // namespace

Engine::Timetables::Timetables(Engine& engine, Lane lane)
    : clearings(
          engine.services_, lane,
          [&engine, lane](const auto& batch) { return engine.StartClearing(lane, batch); },
          // A batch shares one identity check, and one look at the fence.
          std::min(engine.context_.config.sweep.linger / 2, engine.context_.config.hold / 4)),
      full_passes(engine.services_, lane,
                  [&engine, lane](const auto& batch) { return engine.StartSweep(lane, batch); }) {}

Engine::Engine(Context& context, const std::multiset<std::string>& requested)
    : context_(context),

      requested_uids_(requested),
      services_(context, *this, [this] { feed_.Relist(); }),
      rechecks_(services_, Lane::kRetry,
                [this](const auto& batch) { return StartSweep(Lane::kRetry, batch); }),
      blockers_(context, services_.planner),
      dead_apis_(context, services_.discovery),
      late_objects_(context, services_.discovery, services_.planner, services_.stock_identity),
      feed_(context, *this) {}

Engine::~Engine() {
  for (const auto& [name, deletion] : deletions_) Finish(*deletion, Outcome::kAbandoned);
  for (const auto& [serial, deletion] : departed_) Finish(*deletion, Outcome::kFinalized);
}

void Engine::OnTerminating(const kube::ObjectMeta& meta, const kube::NamespaceState& state,
                           std::string_view json) {
  const bool ours = services_.selector.Matches(state.labels);
  Deletion* deletion = Find(meta.name);
  if (deletion != nullptr && deletion->ref.uid != meta.uid) {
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
    receipts_.OnTerminating(ns, {.has_our_finalizer = true});
    return Begin(ns, /*json=*/"");
  }
  Deletion* const deletion = Find(ns.name);
  if (deletion == nullptr || deletion->ref.uid != ns.uid) return;
  if (std::exchange(deletion->lane, Lane::kAhead) == Lane::kAhead) return;
  // It is at the front already, and its deletes must be seen through.
  if (context_.admission.HasInFlight(deletion->owner)) return;
  if (deletion->phase == Phase::kEmpty) return Finalize(*deletion);
  if (deletion->phase == Phase::kSweeping || deletion->phase == Phase::kClearing) {
    Enter(*deletion, Phase::kQueued);
  }
  if (deletion->phase == Phase::kQueued) Queue(*deletion);
}

void Engine::OnSeen(const kube::ObjectMeta& meta, const kube::NamespaceState& state,
                    std::string_view json) {
  services_.guard.OnSeen(json, /*removed=*/false);
  Deletion* const deletion = Find(meta.name);
  const bool is_begun = deletion != nullptr && deletion->ref.uid == meta.uid;
  if (!services_.selector.Matches(state.labels)) {
    if (is_begun && state.has_our_finalizer) deletion->may_have_finalized = false;
    OnLeftSelector(meta.name);
    receipts_.Abandon(meta.uid);
  } else if (!context_.config.only_requested || requested_uids_.contains(meta.uid) ||
             receipts_.Follows(meta.uid)) {
    receipts_.OnTerminating({meta.name, meta.uid}, state);
  }
}

void Engine::OnRemoved(const kube::ObjectMeta& meta, std::string_view last_json) {
  services_.guard.OnSeen(last_json, /*removed=*/true);
  receipts_.OnRemoved(meta.uid);
  late_objects_.OnRemoved({meta.name, meta.uid});
}

void Engine::OnSettled(const std::string& name) {
  unrequested_.erase(name);
  OnGone(name);
}

void Engine::OnGap() {
  services_.identity.Invalidate();
  receipts_.OnGap();
  late_objects_.OnGap();
}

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
  receipts_.OnListed();
  late_objects_.OnListed();
  services_.guard.OnListed(/*after_outage=*/occasion == kAfterOutage);
}

Engine::Deletion* Engine::Find(std::string_view name) {
  const auto found = deletions_.find(name);
  return found == deletions_.end() ? nullptr : found->second.get();
}

void Engine::OnConfirmed(std::string_view name, TimePoint began, std::string_view json) {
  Deletion& deletion = *Find(name);
  deletion.confirmed_at = std::max(began, deletion.confirmed_at.value_or(began));
  if (deletion.object.json().empty()) deletion.object.Remember(json);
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
    departed_[deletion.owner.serial] = std::move(entry.mapped());
  } else {
    Finish(deletion, Outcome::kGone);
  }
}

void Engine::OnLeftSelector(std::string_view name) {
  late_objects_.Forget(name);
  if (Deletion* const deletion = Find(name)) deletion->left_selector = true;
  OnGone(name);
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
  auto owned = std::make_unique<Deletion>(std::move(ns), context_.admission, context_.clock.Now(),
                                          remembered_bytes_);
  Deletion& deletion = *owned;
  deletions_.emplace(deletion.ref.name, std::move(owned));
  deletion.object.Remember(json);
  deletion.fence_opened = kube::OpensFence(json);
  deletion.deleted_at = text::ParseTimestamp(kube::Reader().Namespace(json).deleted_at);
  if (requested_uids_.contains(deletion.ref.uid)) deletion.lane = Lane::kAhead;
  deletion.clears_early = context_.config.clear_early && !MayHaveForeignFinalizer(json);
  deletion.deletes_early = DeletesEarly(context_.config);
  Queue(deletion);
  receipts_.OnQueued(deletion.ref.uid);
  context_.observer.OnQueued(deletion.ref);
}

// Books its next work, as soon as that may be.
void Engine::Queue(Deletion& deletion) {
  const TimePoint now = context_.clock.Now();
  if (now >= HoldEnd(deletion)) {
    deletion.clears_early = false;
    // A pass deletes pods, so it waits for whatever is to be marked before them.
    deletion.deletes_early = deletion.deletes_early && !context_.config.before_pods.empty();
  }
  if (deletion.deletes_early || deletion.clears_early) {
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
    if (now >= HoldEnd(deletion) &&
        (!deletion.deletes_early || context_.config.before_pods.empty())) {
      Queue(deletion);
      continue;
    }
    Enter(deletion, Phase::kClearing);
    const auto done = [this, &deletion](const auto&...) {
      (deletion.deletes_early ? deletion.deletes_early : deletion.clears_early) = false;
      Enter(deletion, Phase::kQueued);
      Queue(deletion);
    };
    if (deletion.deletes_early) {
      deletion.work = RunEarlyDeletion(services_, deletion, batch.size(), done);
    } else {
      discovery_after = std::max(discovery_after, deletion.first_seen);
      deletion.work = sweep->Add(
          {.ns = deletion, .clear_until = HoldEnd(deletion), .is_first = true, .done = done});
    }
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
      deletion.confirmed_at.reset();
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
    // A recheck is part of the wait.
    if (lane != Lane::kRetry) receipts_.OnPassStarted(deletion.ref.uid);
    context_.observer.OnPassStarted({deletion.ref, deletion.passes, now - deletion.due});
  }
  sweep->Start(std::min(discovery_after, now));
  return sweep;
}

void Engine::OnPassEnded(Deletion& deletion, Lane lane, PassResult result) {
  deletion.work.Reset();
  deletion.reduced_pages = std::move(result.reduced_pages);
  if (result.conclusion == policy::Conclusion::kNeedsFullPass) {
    Enter(deletion, Phase::kQueued);
    return Queue(deletion);
  }
  if (result.conclusion == policy::Conclusion::kEmpty) {
    Enter(deletion, Phase::kEmpty);
    deletion.proof = *result.findings.discovery;
    return Finalize(deletion);
  }
  Enter(deletion, Phase::kReporting);
  Write(deletion, result.findings, {.priority = {lane}},
        [this, &deletion, findings = result.findings] {
          Block(deletion, findings, absl::OkStatus());
        });
}

void Engine::Finalize(Deletion& deletion) {
  Write(deletion, {.discovery = deletion.proof},
        {.priority = {deletion.lane},
         .proof = deletion.proof,
         .on_finalizing = [&deletion] { Enter(deletion, Phase::kFinalizing); }},
        [this, &deletion] { Finish(deletion, Outcome::kFinalized); });
}

void Engine::Write(Deletion& deletion, const policy::Findings& findings, NamespaceWrite write,
                   std::function<void()> written) {
  write.priority.work_began = deletion.last_pass_at;
  write.edit.conditions = ConditionsFor(findings);
  const std::size_t hash = HashOf(write.edit.conditions);
  write.edit.is_news = hash != deletion.conditions_hash;
  deletion.work.Reset();
  deletion.work = WriteNamespace(
      services_, deletion, std::move(write),
      [this, &deletion, findings, hash, written = std::move(written)](const WriteResult& result) {
        using enum WriteResult::Outcome;
        const auto departed = departed_.extract(deletion.owner.serial);
        deletion.may_have_finalized = deletion.may_have_finalized || result.may_have_finalized;
        deletion.fence_opened = deletion.fence_opened || result.fence_opened;
        if (result.object_is_stale) deletion.object.Forget();
        if (result.outcome == kDone) {
          deletion.conditions_hash = hash;
          written();
        } else if (result.outcome == kGone || departed) {
          Finish(deletion, Outcome::kGone);
        } else if (result.outcome == kLeftSelector) {
          deletion.left_selector = true;
          Finish(deletion, Outcome::kGone);
          OnLeftSelector(deletion.ref.name);
        } else if (result.outcome == kFailed) {
          Block(deletion, findings, result.error);
        } else if (result.outcome == kNoGrounds) {
          LeaveToStock(deletion);
        } else {
          Enter(deletion, Phase::kQueued);
          Queue(deletion);
        }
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
  Enter(deletion, Phase::kReporting);
  const policy::Condition left{policy::kLeftToStockCondition, "True", "NoGrounds", why};
  Write(deletion, {.discovery = deletion.proof},
        {.edit = {.standing = left}, .priority = {deletion.lane}},
        [this, &deletion, grounds, why, on_change] {
          Enter(deletion, Phase::kLeftToStock);
          if (std::exchange(deletion.wait, nullptr)) --ever_blocked_;
          deletion.work = services_.guard.Leave(deletion, grounds, on_change);
          Report({.ns = deletion.ref,
                  .reason = BlockReason::kLeftToStock,
                  .message = why,
                  .pass_duration = context_.clock.Now() - deletion.last_pass_at,
                  .retry_in = ReuseGuard::kLongestPoll});
        });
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
  Report(event);
}

void Engine::Report(const Blocked& event) {
  receipts_.OnBlocked(event);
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
  if (outcome == Outcome::kGone && deletion.may_have_finalized) outcome = Outcome::kFinalized;
  const Finished event{.ns = deletion.ref,
                       .outcome = outcome,
                       .lag = first_pass_at - deletion.first_seen,
                       .duration = now - first_pass_at,
                       .pass_duration = booked ? Duration::zero() : now - deletion.last_pass_at,
                       .proven_empty = deletion.proof != nullptr && !deletion.left_selector};
  Enter(deletion, Phase::kFinished);
  // Whoever finalized it, a late create can still land.
  if (outcome != Outcome::kAbandoned && !deletion.left_selector) {
    late_objects_.Add(deletion.ref, event.proven_empty, deletion.deleted_at);
  }
  deletion.work.Reset();
  deletion.proof.reset();
  if (std::exchange(deletion.wait, nullptr)) --ever_blocked_;
  deletion.object.Forget();
  context_.observer.OnFinished(event);
  receipts_.OnFinished(event.ns.uid, outcome);
}

}  // namespace nsctl::controller
