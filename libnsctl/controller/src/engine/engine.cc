#include "engine/engine.h"

#include "kube/json_fields.h"
#include "nsctl/text.h"
#include "policy/fence.h"

namespace nsctl::controller {
namespace {

// Under `observe`, most namespaces are gone this long after the hold, and cost no request.
constexpr Duration kShortestObservingRest = std::chrono::seconds(2);
// A burst is counted less often, so that observing does not slow what it measures.
constexpr Duration kObservingRestPerNamespace = std::chrono::milliseconds(20);
// The pause between counts also grows by the namespace's age divided by this, which bounds the
// error of its receipt.
constexpr int kObservationsPerAge = 10;

// Another controller has a finalizer on this Namespace, and may still need its contents.
bool MayHaveForeignFinalizer(const kube::NamespaceState& state) {
  return state.spec_finalizers != std::vector<std::string>{kube::kKubernetesFinalizer} ||
         std::ranges::any_of(state.metadata_finalizers, policy::IsThirdPartyFinalizer);
}

std::size_t HashOf(const policy::Conditions& conditions) {
  std::string all;
  for (const policy::Condition& condition : conditions)
    all.append(condition.reason).append(condition.message);
  return std::hash<std::string>()(all);
}

}  // namespace

Engine::WorkQueues::WorkQueues(Engine& engine, DeletePriority priority)
    : clearings(engine.services_, std::bind_front(PlaceInLine, priority),
                std::bind_front(&Engine::StartClearing, &engine),
                // A batch shares one UID check and one check of the fence.
                std::min(engine.context_.config.sweep.linger / 2, engine.context_.config.hold / 4)),
      full_passes(engine.services_, std::bind_front(PlaceInLine, priority),
                  std::bind_front(&Engine::StartSweep, &engine)) {}

Engine::Engine(Context& context, NamespaceInformer& informer, const Requests& requests)
    : context_(context),
      informer_(informer),
      requests_(requests),
      services_(context, *this, [this] { informer_.Relist(); }),
      rechecks_(
          services_,
          [](TimePoint now) {
            return Priority{Lane::kRetry, now};
          },
          std::bind_front(&Engine::StartSweep, this)),
      blockers_(context, services_.planner),
      dead_apis_(context, services_.discovery),
      late_objects_(context, services_.discovery, services_.planner, services_.impersonator),
      listening_(informer.Listen(*this)) {}

Engine::~Engine() {
  for (const auto& [name, deletion] : deletions_) Finish(*deletion, Outcome::kAbandoned);
  for (const auto& [serial, deletion] : departed_) Finish(*deletion, Outcome::kFinalized);
}

bool Engine::WindDown(Done<> done) {
  listening_.Reset();
  steps_.reset();
  services_.winding_down = true;
  wound_down_ = std::move(done);
  awaited_finalizes_ = std::ssize(departed_);
  for (const auto& [name, deletion] : deletions_) {
    if (deletion->phase == Phase::kFinalizing) {
      ++awaited_finalizes_;
    } else {
      Finish(*deletion, Outcome::kAbandoned);
    }
  }
  return awaited_finalizes_ > 0;
}

void Engine::OnVersion(const kube::ObjectMeta& meta, std::string_view json) {
  steps_->OnVersion(meta, json);
}

void Engine::OnTerminating(const NamespaceRef& ns, const kube::NamespaceState& state,
                           std::string_view json) {
  services_.guard.OnSeen(ns.name, state, /*removed=*/false);
  Deletion* deletion = Find(ns.name);
  if (deletion != nullptr && deletion->ref.uid != ns.uid) {
    OnGone(ns.name);
    deletion = nullptr;
  }
  unrequested_.erase(ns.name);
  if (!services_.selector.Matches(state.labels)) {
    if (deletion != nullptr && state.has_kubernetes_finalizer) deletion->may_have_finalized = false;
    OnLeftSelector(ns.name);
    return receipts_.Abandon(ns.uid);
  }
  const bool wanted =
      !context_.config.only_requested || HighestPriority(requests_, ns.uid).has_value();
  if (wanted || receipts_.Follows(ns.uid)) receipts_.OnTerminating(ns, state);
  if (!state.has_kubernetes_finalizer) return;
  if (deletion != nullptr) {
    Update(*deletion, state, json);
    if (deletion->awaits_step && deletion->phase == Phase::kQueued) Queue(*deletion);
  } else if (wanted) {
    Begin(ns, state, json);
  } else {
    unrequested_[ns.name] = ns.uid;
  }
}

void Engine::Update(Deletion& deletion, const kube::NamespaceState& state,
                    std::string_view json) const {
  if (deletion.phase != Phase::kFinished) deletion.object.Remember(json);
  deletion.fence_opened = deletion.fence_opened || policy::OpensFence(state);
  deletion.haste = services_.HasteFor(state);
  deletion.deleted_at = text::ParseTimestamp(state.deleted_at);
  if (context_.config.observe) deletion.recorded_failure = policy::RecordedFailure(state);
}

void Engine::OnRequested(const NamespaceRef& ns) {
  steps_->OnRequested(ns.uid);
  if (const auto seen = unrequested_.find(ns.name);
      seen != unrequested_.end() && seen->second == ns.uid) {
    unrequested_.erase(seen);
    receipts_.OnTerminating(ns, {.has_kubernetes_finalizer = true});
    return Begin(ns, /*state=*/{}, /*json=*/"");
  }
  Deletion* const deletion = Find(ns.name);
  if (deletion == nullptr || deletion->ref.uid != ns.uid) return;
  const DeletePriority priority = *HighestPriority(requests_, ns.uid);
  if (priority <= deletion->priority) return;
  deletion->priority = priority;
  // A namespace that is writing is at the front already, and its deletes must not be cancelled.
  if (deletion->writer.IsWriting()) return;
  if (deletion->phase == Phase::kEmpty) return Finalize(*deletion);
  if (deletion->phase == Phase::kSweeping || deletion->phase == Phase::kClearing) {
    Enter(*deletion, Phase::kQueued);
  }
  if (deletion->phase == Phase::kQueued) Queue(*deletion);
}

void Engine::OnRemoved(const NamespaceRef& ns, const kube::NamespaceState& last_state) {
  services_.guard.OnSeen(ns.name, last_state, /*removed=*/true);
  steps_->OnRemoved(ns.uid);
  receipts_.OnRemoved(ns.uid);
  late_objects_.OnRemoved(ns);
}

void Engine::OnSettled(const std::string& name) {
  unrequested_.erase(name);
  OnGone(name);
}

void Engine::OnGap() {
  services_.uid_check.Invalidate();
  steps_->OnGap();
  receipts_.OnGap();
  late_objects_.OnGap();
}

void Engine::OnListed(const std::set<std::string>& terminating,
                      NamespaceInformer::Occasion occasion) {
  using enum NamespaceInformer::Occasion;
  std::erase_if(unrequested_, [&](const auto& seen) { return !terminating.contains(seen.first); });
  for (auto next = deletions_.begin(); next != deletions_.end();) {
    Deletion& deletion = *(next++)->second;
    if (!terminating.contains(deletion.ref.name)) {
      OnGone(deletion.ref.name);
    } else if (occasion != kOnRequest && deletion.wait && deletion.wait->is_for_a_failure()) {
      RequeueSooner(deletion, {policy::WakeReason::kServerBack, context_.clock.Now()});
    }
  }
  steps_->OnListed();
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

UidCheck::Population Engine::Count() const {
  return {
      .terminating = std::ssize(deletions_), .blocked = ever_blocked_, .total = informer_.total()};
}

void Engine::OnGone(std::string_view name) {
  auto entry = deletions_.extract(name);
  if (!entry) return;
  Deletion& deletion = *entry.mapped();
  // The watch often reports our finalize before its reply does. That write names
  // the UID, so it is harmless, and cancelling it would cost a connection.
  if (deletion.phase == Phase::kFinalizing) {
    departed_[deletion.writer.serial()] = std::move(entry.mapped());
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

void Engine::AddAt(Deletion& deletion, WorkQueue& queue, TimePoint due) {
  NSCTL_INVARIANT(deletion.phase == Phase::kQueued || deletion.phase == Phase::kBlocked);
  deletion.work.Reset();
  deletion.due = due;
  deletion.work = queue.AddAt(deletion, due);
}

Engine::WorkQueues& Engine::QueuesOf(const Deletion& deletion) {
  if (deletion.priority == DeletePriority::kUrgent) return urgent_;
  return deletion.priority == DeletePriority::kLow ? in_turn_ : ahead_;
}

Priority Engine::PlaceOf(const Deletion& deletion) {
  return PlaceInLine(deletion.priority, deletion.last_pass_at);
}

TimePoint Engine::HoldEnd(const Deletion& deletion) const {
  return deletion.first_seen + context_.config.hold +
         (context_.config.observe ? kShortestObservingRest : Duration::zero());
}

void Engine::Begin(NamespaceRef ns, const kube::NamespaceState& state, std::string_view json) {
  auto owned = std::make_unique<Deletion>(std::move(ns), services_.writes, context_.clock.Now(),
                                          remembered_bytes_);
  Deletion& deletion = *owned;
  deletions_.emplace(deletion.ref.name, std::move(owned));
  Update(deletion, state, json);
  deletion.priority = HighestPriority(requests_, deletion.ref.uid).value_or(DeletePriority::kLow);
  deletion.clears_early = services_.MayClearEarly(deletion) && !MayHaveForeignFinalizer(state);
  deletion.deletes_early = DeletesEarly(services_, deletion);
  Queue(deletion);
  receipts_.OnQueued(deletion.ref.uid);
  context_.observer.OnQueued(deletion.ref);
}

// Queues the namespace's next work, for the earliest time that it may start.
void Engine::Queue(Deletion& deletion) {
  const std::optional<std::string> step = steps_->ContentWaitsFor(deletion.ref.uid);
  deletion.awaits_step = step.has_value();
  if (step) {
    deletion.work.Reset();
    return receipts_.OnAwaitsStep(deletion.ref, *step);
  }
  const TimePoint now = context_.clock.Now();
  if (now >= HoldEnd(deletion)) {
    deletion.clears_early = false;
    // A pass deletes pods, so it waits for whatever is to be marked before them.
    deletion.deletes_early = deletion.deletes_early && !context_.config.before_pods.empty();
  }
  if (deletion.deletes_early || deletion.clears_early) {
    AddAt(deletion, QueuesOf(deletion).clearings, now);
  } else {
    AddAt(deletion, QueuesOf(deletion).full_passes, deletion.passes == 0 ? HoldEnd(deletion) : now);
  }
}

std::weak_ptr<void> Engine::StartClearing(Priority place, TimePoint now,
                                          const std::vector<NamespaceRecord*>& batch) {
  const auto sweep = std::make_shared<Sweep>(services_, place);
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
      deletion.work = sweep->Add({.ns = deletion,
                                  .clear_until = HoldEnd(deletion),
                                  .is_first = true,
                                  .done = done,
                                  .on_counted = CounterOf(deletion)});
    }
  }
  if (discovery_after != TimePoint::min()) sweep->Start(discovery_after);
  return sweep;
}

std::weak_ptr<void> Engine::StartSweep(Priority place, TimePoint now,
                                       const std::vector<NamespaceRecord*>& batch) {
  const Lane lane = place.lane;
  const auto sweep = std::make_shared<Sweep>(services_, place);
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
    // Were it any later than the sweep's own place, the finalize would wait for the whole sweep.
    deletion.last_pass_at = now;
    deletion.work = sweep->Add(
        {.ns = deletion,
         .recheck = lane == Lane::kRetry ? &deletion.wait->scope() : nullptr,
         .is_first = deletion.passes == 1,
         .done = [this, &deletion,
                  lane](PassResult result) { OnPassEnded(deletion, lane, std::move(result)); },
         .on_counted = CounterOf(deletion)});
    // A recheck is part of the wait.
    if (lane != Lane::kRetry) receipts_.OnPassStarted(deletion.ref.uid);
    context_.observer.OnPassStarted({deletion.ref, deletion.passes, now - deletion.due});
  }
  sweep->Start(std::min(discovery_after, now));
  return sweep;
}

std::function<void(policy::ObjectTally)> Engine::CounterOf(const Deletion& deletion) {
  return [this, &deletion](policy::ObjectTally tally) {
    receipts_.OnCounted(deletion.ref.uid, tally);
  };
}

void Engine::OnPassEnded(Deletion& deletion, Lane lane, PassResult result) {
  deletion.work.Reset();
  deletion.reduced_pages = std::move(result.reduced_pages);
  if (context_.config.observe) return ReportObserved(deletion, result.findings);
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
  const Priority place =
      lane == Lane::kRetry ? Priority{lane, deletion.last_pass_at} : PlaceOf(deletion);
  Write(deletion, result.findings, {.priority = place},
        [this, &deletion, findings = result.findings] {
          Block(deletion, findings, absl::OkStatus());
        });
}

void Engine::Finalize(Deletion& deletion) {
  Write(deletion, {.discovery = deletion.proof},
        {.priority = PlaceOf(deletion),
         .proof = deletion.proof,
         .on_finalizing = [&deletion] { Enter(deletion, Phase::kFinalizing); }},
        [this, &deletion] { Finish(deletion, Outcome::kFinalized); });
}

void Engine::Write(Deletion& deletion, const policy::Findings& findings, NamespaceWrite write,
                   std::function<void()> written) {
  write.edit.conditions = ConditionsFor(findings);
  const std::size_t hash = HashOf(write.edit.conditions);
  write.edit.is_news = hash != deletion.conditions_hash;
  deletion.work.Reset();
  deletion.work = WriteNamespace(
      services_, deletion, std::move(write),
      [this, &deletion, findings, hash, written = std::move(written)](const WriteResult& result) {
        using enum WriteResult::Outcome;
        const auto departed = departed_.extract(deletion.writer.serial());
        deletion.may_have_finalized = deletion.may_have_finalized || result.may_have_finalized;
        deletion.fence_opened = deletion.fence_opened || result.fence_opened;
        if (result.object_is_stale) deletion.object.Forget();
        if (result.outcome == kDone) {
          deletion.conditions_hash = hash;
          written();
        } else if (result.outcome == kGone || departed) {
          Finish(deletion, Outcome::kGone);
        } else if (services_.winding_down) {
          Finish(deletion, Outcome::kAbandoned);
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
        if (services_.winding_down && --awaited_finalizes_ == 0) wound_down_();
      });
}

// The write brings the stock controller's next pass forward to within 5 s.
void Engine::LeaveToStock(Deletion& deletion) {
  const policy::Grounds grounds = services_.guard.GroundsOf(deletion);
  const std::string why = services_.guard.WhyLeft(deletion);
  if (grounds == policy::Grounds::kNone && !context_.config.order.empty() &&
      !std::exchange(warned_of_order_, true)) {
    context_.observer.OnWarning(
        "order cannot be kept: another controller deletes namespaces here, in its own order");
  }
  const auto on_change = [this, &deletion] {
    if (!MayFinalize(services_.guard.GroundsOf(deletion))) return LeaveToStock(deletion);
    // Its proof may be hours old.
    Enter(deletion, Phase::kQueued);
    Queue(deletion);
  };
  Enter(deletion, Phase::kReporting);
  const policy::Condition left{policy::kLeftToStockCondition, "True", "NoGrounds", why};
  Write(deletion, {.discovery = deletion.proof},
        {.edit = {.standing = left}, .priority = PlaceOf(deletion)},
        [this, &deletion, grounds, why, on_change] {
          Enter(deletion, Phase::kLeftToStock);
          if (std::exchange(deletion.wait, nullptr)) --ever_blocked_;
          deletion.work = services_.guard.Leave(deletion, grounds, on_change);
          Report(deletion, {.reason = BlockReason::kLeftToStock, .message = why},
                 ReuseGuard::kLongestPoll);
        });
}

Wait& Engine::BeginWaiting(Deletion& deletion) {
  Enter(deletion, Phase::kBlocked);
  if (!deletion.wait) {
    deletion.wait = std::make_unique<Wait>(
        context_, blockers_, dead_apis_, deletion.ref.name,
        [this, &deletion](const policy::Wake& wake) { RequeueSooner(deletion, wake); });
    ++ever_blocked_;
  }
  return *deletion.wait;
}

// Another controller does the work, so whatever the pass found, the namespace waits.
void Engine::ReportObserved(Deletion& deletion, const policy::Findings& findings) {
  Enter(deletion, Phase::kReporting);
  Blocked event = BeginWaiting(deletion).Renew(findings, absl::OkStatus()).second;
  const std::string& failure = deletion.recorded_failure;
  // That is how the stock controller reports pods that have yet to stop.
  if (!failure.empty() && failure.find("unexpected items still remain") == std::string::npos) {
    event.reason = std::max(event.reason, BlockReason::kRequestFailed);
    event.message = failure + (event.message.empty() ? "" : "; " + event.message);
  }
  if (event.message.empty()) event.message = "the cluster's controller has yet to finish";
  const std::size_t hash = std::hash<std::string>()(event.message);
  event.changed = std::exchange(deletion.conditions_hash, hash) != hash;

  const TimePoint now = context_.clock.Now();
  const Duration rest = std::min(context_.config.backoff.max,
                                 std::max((now - deletion.first_seen) / kObservationsPerAge,
                                          std::ssize(deletions_) * kObservingRestPerNamespace));
  // Rounded to a common interval, so that namespaces fall due together and share their reads.
  const TimePoint next = now + rest + kShortestObservingRest -
                         (now + rest).time_since_epoch() % kShortestObservingRest;
  AddAt(deletion, findings.DiscoveryFailed() ? in_turn_.full_passes : rechecks_, next);
  Report(deletion, std::move(event), next - now);
}

void Engine::Block(Deletion& deletion, const policy::Findings& findings,
                   const absl::Status& write_error) {
  auto [wake, event] = BeginWaiting(deletion).Renew(findings, write_error);
  AddAt(deletion, wake.NeedsFullPass() ? QueuesOf(deletion).full_passes : rechecks_, wake.at);
  Report(deletion, std::move(event), std::max(wake.at - context_.clock.Now(), Duration::zero()));
}

void Engine::Report(const Deletion& deletion, Blocked event, Duration retry_in) {
  event.ns = deletion.ref;
  event.pass_duration = context_.clock.Now() - deletion.last_pass_at;
  event.retry_in = retry_in;
  receipts_.OnBlocked(event);
  context_.observer.OnBlocked(event);
}

void Engine::RequeueSooner(Deletion& deletion, const policy::Wake& wake) {
  if (deletion.phase != Phase::kBlocked) return;
  if (wake.NeedsFullPass()) {
    AddAt(deletion, QueuesOf(deletion).full_passes, std::min(wake.at, deletion.due));
  } else if (wake.at < deletion.due) {
    AddAt(deletion, rechecks_, wake.at);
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
