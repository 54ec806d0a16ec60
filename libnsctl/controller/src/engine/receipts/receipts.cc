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

// The timestamp is cut to whole seconds, so this is the age that it has for certain.
Duration AgeAt(WallTime now, const std::string& deleted_at) {
  const WallTime then = text::ParseTimestamp(deleted_at).value_or(now);
  return std::max<Duration>(now - then - std::chrono::seconds(1), Duration::zero());
}

}  // namespace

Receipts::~Receipts() {
  while (!accounts_.empty()) Abandon(accounts_.begin()->first);
}

void Receipts::OnTerminating(const NamespaceRef& ns, const kube::NamespaceState& state) {
  const auto [entry, is_new] = accounts_.try_emplace(ns.uid);
  Account& account = entry->second;
  account.listed = true;
  const TimePoint now = context_.clock.Now();
  if (is_new) {
    account.receipt.ns = ns;
    account.receipt.stages[Stage::kUnobserved] = AgeAt(context_.clock.WallNow(), state.deleted_at);
    account.stage = otherwise_;
    account.since = now;
    account.hold_ends = state.has_kubernetes_finalizer ? now + context_.config.hold : now;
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

void Receipts::OnBlocked(const Blocked& event) {
  const auto entry = accounts_.find(event.ns.uid);
  if (entry == accounts_.end()) return;
  const Holder& holder = event.holder;
  if (event.reason == BlockReason::kLeftToStock) {
    Enter(entry->second, Stage::kWaitingForStock);
  } else if (holder.name.empty()) {
    Enter(entry->second, otherwise_);
  } else {
    // A Job's pod has a built-in finalizer that goes as the pod stops.
    const bool stops = holder.type == "pods" && (holder.finalizer.empty() ||
                                                 !policy::IsThirdPartyFinalizer(holder.finalizer));
    WaitFor(entry->second, stops ? Stage::kPods : Stage::kFinalizers, holder);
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
  const Duration slow = context_.config.slow_deletion;
  if (receipt.outcome != Outcome::kAbandoned && slow > Duration::zero() && receipt.Total() > slow) {
    LeaveEvent(receipt);
  }
  context_.observer.OnReceipt(receipt);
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
