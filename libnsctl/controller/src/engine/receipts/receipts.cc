#include "engine/receipts/receipts.h"

#include "engine/receipts/receipt_event.h"
#include "nsctl/text.h"
#include "policy/object_counts.h"

namespace nsctl::controller {
namespace {

// One Event in each interval, after a first few at once.
constexpr Duration kEventInterval = std::chrono::seconds(2);
constexpr int kEventBurst = 25;
constexpr Duration kPauseAfterRefusal = std::chrono::minutes(10);
constexpr Duration kTimeBetweenProgress = std::chrono::seconds(1);

// The timestamp is cut to whole seconds, so this is the age that it has for certain.
Duration AgeAt(WallTime now, const std::string& deleted_at) {
  const WallTime then = text::ParseTimestamp(deleted_at).value_or(now);
  return std::max<Duration>(now - then - std::chrono::seconds(1), Duration::zero());
}

}  // namespace

Receipts::~Receipts() {
  while (!accounts_.empty()) {
    const auto& [uid, account] = *accounts_.begin();
    // Our finalize removed it, though the watch has yet to say so.
    const bool has_gone =
        account.receipt.outcome == Outcome::kFinalized && !account.at_work && !account.is_kept;
    has_gone ? OnRemoved(uid) : Abandon(uid);
  }
}

void Receipts::OnTerminating(const NamespaceRef& ns, const kube::NamespaceState& state) {
  const auto [entry, is_new] = accounts_.try_emplace(ns.uid);
  Account& account = entry->second;
  account.listed = true;
  account.is_kept = !state.other_finalizer.empty();
  const TimePoint now = context_.clock.Now();
  if (is_new) {
    account.receipt.ns = ns;
    account.receipt.stages[Stage::kUnobserved] = AgeAt(context_.clock.WallNow(), state.deleted_at);
    account.stage = otherwise_;
    account.since = now;
    account.hold_ends = state.has_kubernetes_finalizer ? now + context_.config.hold : now;
    NoteChange(ns.uid);
  }
  const std::string own = state.has_kubernetes_finalizer ? "" : state.other_finalizer;
  const Holder holder{"namespaces", ns.name, own};
  const bool is_news = !own.empty() && account.holder != holder;
  if (is_news) WaitFor(account, Stage::kFinalizers, holder);
  if (is_new || is_news) context_.observer.OnTerminating({ns, account.receipt.Total(), own});
}

void Receipts::OnGap() {
  for (auto& [uid, account] : accounts_) account.listed = false;
}

void Receipts::OnListed() {
  for (auto next = accounts_.begin(); next != accounts_.end();) {
    if (const auto entry = next++; !entry->second.listed) OnRemoved(entry->first);
  }
}

void Receipts::OnRemoved(const std::string& uid) {
  const auto entry = accounts_.find(uid);
  if (entry == accounts_.end() || entry->second.gone) return;
  Enter(entry->second, otherwise_);
  entry->second.gone = true;
  if (!entry->second.at_work) Close(entry);
}

void Receipts::Abandon(const std::string& uid) {
  const auto entry = accounts_.find(uid);
  if (entry == accounts_.end()) return;
  Enter(entry->second, otherwise_);
  entry->second.receipt.outcome = Outcome::kAbandoned;
  Close(entry);
}

void Receipts::OnQueued(const std::string& uid) {
  if (const auto entry = accounts_.find(uid); entry != accounts_.end())
    entry->second.at_work = true;
}

void Receipts::OnPassStarted(const std::string& uid) {
  if (const auto entry = accounts_.find(uid); entry != accounts_.end())
    Enter(entry->second, otherwise_);
}

void Receipts::OnCounted(const std::string& uid, policy::ObjectTally tally) {
  const auto entry = accounts_.find(uid);
  if (entry == accounts_.end()) return;
  entry->second.objects_left = tally.left;
  entry->second.most_objects = std::max(entry->second.most_objects, tally.found);
  entry->second.objects_behind.reset();
  NoteChange(uid);
}

void Receipts::OnAwaitsStep(const NamespaceRef& ns, const std::string& finalizer) {
  const auto entry = accounts_.find(ns.uid);
  const Holder holder{"namespaces", ns.name, finalizer};
  if (entry != accounts_.end() && entry->second.holder != holder) {
    WaitFor(entry->second, Stage::kFinalizers, holder);
  }
}

void Receipts::OnStepFailed(const std::string& uid, const std::string& finalizer,
                            const std::string& error) {
  const auto entry = accounts_.find(uid);
  if (entry == accounts_.end()) return;
  std::vector<StepFailures>& steps = entry->second.receipt.failed_steps;
  auto step = std::ranges::find(steps, finalizer, &StepFailures::finalizer);
  if (step == steps.end()) step = steps.insert(step, {.finalizer = finalizer});
  ++step->count;
  step->last_error = error;
}

void Receipts::OnBlocked(const Blocked& event) {
  const auto entry = accounts_.find(event.ns.uid);
  if (entry == accounts_.end()) return;
  Account& account = entry->second;
  if (account.objects_behind && event.reason < BlockReason::kRequestFailed) {
    account.objects_left = *account.objects_behind + event.objects_remaining;
  } else if (!account.objects_behind) {
    account.objects_behind =
        std::max<std::int64_t>(0, account.objects_left - event.objects_remaining);
  }
  const Holder& holder = event.holder;
  if (event.reason == BlockReason::kLeftToStock) {
    Enter(account, Stage::kWaitingForStock);
  } else if (holder.name.empty()) {
    Enter(account, otherwise_);
  } else {
    // A Job's pod has a built-in finalizer that goes as the pod stops.
    const bool stops = holder.type == "pods" && (holder.finalizer.empty() ||
                                                 !policy::IsThirdPartyFinalizer(holder.finalizer));
    WaitFor(account, stops ? Stage::kPods : Stage::kFinalizers, holder);
  }
}

void Receipts::OnFinished(const std::string& uid, Outcome outcome) {
  const auto entry = accounts_.find(uid);
  if (entry == accounts_.end() || outcome == Outcome::kAbandoned) return;
  entry->second.at_work = false;
  entry->second.receipt.outcome = outcome;
  if (entry->second.gone) Close(entry);
}

void Receipts::Enter(Account& account, Stage stage) {
  if (account.gone) return;
  const TimePoint now = context_.clock.Now();
  Receipt& receipt = account.receipt;
  const TimePoint past_hold = std::clamp(account.hold_ends, account.since, now);
  receipt.stages[Stage::kHold] += past_hold - account.since;
  receipt.stages[account.stage] += now - past_hold;
  if (account.stage == account.holder_stage) account.held_for += now - past_hold;
  if (account.held_for > receipt.held_for) {
    receipt.holder = account.holder;
    receipt.held_for = account.held_for;
  }
  account.since = now;
  account.stage = stage;
  NoteChange(receipt.ns.uid);
}

// Nothing can be added to a terminating namespace, so the last object that a stage waits for has
// blocked it all along.
void Receipts::WaitFor(Account& account, Stage stage, const Holder& holder) {
  Enter(account, stage);
  const bool is_other_wait =
      std::exchange(account.holder_stage, stage) != stage || holder.type == "namespaces";
  if (is_other_wait) account.held_for = {};
  account.holder = holder;
}

void Receipts::Close(Accounts::iterator entry) {
  const Receipt receipt = std::move(entry->second.receipt);
  accounts_.erase(entry);
  changed_.erase(receipt.ns.uid);
  if (changed_.empty()) next_progress_.Reset();
  const Duration slow = context_.config.slow_deletion;
  if (receipt.outcome != Outcome::kAbandoned && slow > Duration::zero() && receipt.Total() > slow) {
    LeaveEvent(receipt);
  }
  context_.observer.OnReceipt(receipt);
}

void Receipts::NoteChange(const std::string& uid) {
  if (changed_.empty()) {
    next_progress_ = context_.clock.Schedule(kTimeBetweenProgress, [this] { TellProgress(); });
  }
  changed_.insert(uid);
}

void Receipts::TellProgress() {
  const TimePoint now = context_.clock.Now();
  for (const std::string& uid : std::exchange(changed_, {})) {
    Account& account = accounts_.at(uid);
    const bool is_held = now < account.hold_ends;
    // Nothing announces the end of the hold.
    if (is_held) NoteChange(uid);
    const Standing standing{is_held ? Stage::kHold : account.stage,
                            std::max<std::int64_t>(0, account.most_objects - account.objects_left),
                            account.objects_left};
    if (std::exchange(account.told, standing) == standing) continue;
    context_.observer.OnProgress(
        {account.receipt.ns, standing.stage, standing.gone, standing.left});
  }
}

void Receipts::LeaveEvent(const Receipt& receipt) {
  const TimePoint now = context_.clock.Now();
  if (events_until_ >= now + kEventBurst * kEventInterval) return;
  events_until_ = std::max(events_until_, now) + kEventInterval;
  kube::Call call = CreateReceiptEvent(receipt, context_.clock.WallNow());
  call.priority = {Lane::kRetry};
  events_[receipt.ns.uid] =
      context_.client.Send(std::move(call), [this, uid = receipt.ns.uid](const kube::Reply& reply) {
        // The stock controller's role may not write Events.
        if (absl::IsPermissionDenied(reply.status)) {
          events_until_ = context_.clock.Now() + kPauseAfterRefusal;
        }
        events_.erase(uid);
      });
}

}  // namespace nsctl::controller
