#include "engine/finalize/control_plane_check.h"

#include "engine/finalize/control_plane.h"
#include "kube/watch.h"
#include "policy/fence.h"

namespace nsctl::controller {
namespace {

// A watch can go silent unnoticed, so even a watched fence is read again this often.
constexpr Duration kWatchedFactsMaxAge = std::chrono::seconds(10);
// A check that fails leaves namespaces to stock, so one that fails quickly is repeated first.
constexpr int kMaxCheckAttempts = 4;
constexpr Duration kQuickFailure = std::chrono::seconds(5);
constexpr Duration kWatchesIdle = std::chrono::minutes(1);
// Before 1.33 the stock role may not watch policies at all.
constexpr Duration kUnwatchedSpell = std::chrono::minutes(1);

}  // namespace

Handle ControlPlaneCheck::Await(TimePoint not_before, Done<> done) {
  if (const auto* facts = FactsSince(not_before); facts != nullptr && !facts->troubled) {
    return context_.clock.Schedule(Duration::zero(),
                                   [done = std::move(done)]() mutable { done(); });
  }
  Check();
  return waiters_.Add(not_before, std::move(done));
}

void ControlPlaneCheck::Check() {
  if (!std::exchange(checking_, true)) Attempt(1);
}

void ControlPlaneCheck::Attempt(int attempt) {
  const auto on_read = [this, attempt, began = context_.clock.Now(),
                        changes = changes_](policy::ControlPlaneFacts facts) {
    const bool failed_quickly = facts.troubled && context_.clock.Now() - began < kQuickFailure;
    if (changes != changes_ || (failed_quickly && attempt < kMaxCheckAttempts)) {
      return Attempt(attempt + 1);
    }
    Store(std::move(facts), began);
    waiters_.Serve(began);
    checking_ = false;
    if (!waiters_.empty()) Check();
    on_checked_();
  };
  read_ = ReadControlPlane(context_.client, context_.config.fence.stock_user, on_read);
}

void ControlPlaneCheck::Store(policy::ControlPlaneFacts facts, TimePoint began) {
  // A failed check is no sign of a change, so keep the last facts until they expire.
  if (facts.troubled && FactsSince(TimePoint::min()) != nullptr && !facts_->troubled) return;
  facts_ = std::move(facts);
  began_ = began;
  took_ = context_.clock.Now() - began;
  if (!facts_->fence_installed) return watches_.reset();
  if (!watches_ && began >= watch_again_at_) WatchFence();
  idle_ = context_.clock.Schedule(kWatchesIdle, [this] { watches_.reset(); });
}

void ControlPlaneCheck::WatchFence() {
  watches_.emplace();
  const auto parts = policy::FenceParts();
  for (std::size_t part = 0; part < parts.size(); ++part) {
    (*watches_)[part] = kube::Watch(
        context_.client,
        {.path = parts[part].collection,
         .field_selector = policy::kFenceSelector,
         .resource_version = facts_->fence_versions[part]},
        [this](const kube::WatchEvent&) {
          ++changes_;
          facts_.reset();
        },
        [this](const absl::Status&) {
          watch_again_at_ = context_.clock.Now() + kUnwatchedSpell;
          watches_.reset();
        });
  }
}

const policy::ControlPlaneFacts* ControlPlaneCheck::FactsSince(TimePoint not_before) const {
  return facts_ && began_ >= not_before && context_.clock.Now() < expiry() ? &*facts_ : nullptr;
}

// On a slow link, the facts must stay valid for longer than their check took, or they could never
// be used.
TimePoint ControlPlaneCheck::expiry() const {
  return began_ +
         std::max(watches_ ? kWatchedFactsMaxAge : context_.config.identity_window, 2 * took_);
}

void ControlPlaneCheck::KeepFresh() {
  if (context_.clock.Now() >= began_ + (expiry() - began_) / 2) Check();
}

}  // namespace nsctl::controller
