#include "engine/wait/wait.h"

#include "absl/strings/str_join.h"

namespace nsctl::controller {
namespace {

BlockReason GravestReason(const policy::Findings& findings, const absl::Status& write_error) {
  const auto any = [&](const auto& applies) {
    return std::ranges::any_of(findings.leftovers, applies);
  };
  if (findings.DiscoveryFailed()) return BlockReason::kDiscoveryFailed;
  if (!write_error.ok() || any([](const auto& left) { return !left.error.ok(); })) {
    return BlockReason::kRequestFailed;
  }
  if (any([](const auto& left) { return !left.counts->finalizers.empty(); })) {
    return BlockReason::kFinalizers;
  }
  if (any([](const auto& left) { return left.type->IsPods() && left.counts->held > 0; })) {
    return BlockReason::kPodsTerminating;
  }
  return BlockReason::kContentRemains;
}

Holder HolderAmong(const std::vector<policy::Leftover>& leftovers) {
  Holder holder;
  for (const policy::Leftover& left : leftovers) {
    if (!left.counts || left.counts->holder.empty()) continue;
    const std::string& finalizer = left.counts->holder_finalizer;
    const bool is_foreign = !finalizer.empty() && policy::IsThirdPartyFinalizer(finalizer);
    if (is_foreign || holder.name.empty())
      holder = {left.type->Name(), left.counts->holder, finalizer};
    if (is_foreign) break;
  }
  return holder;
}

std::string FirstMissingRight(const policy::Findings& findings, const absl::Status& write_error) {
  if (auto right = kube::MissingRightIn(findings.discovery.status())) return *right;
  for (const policy::Leftover& left : findings.leftovers) {
    if (auto right = kube::MissingRightIn(left.error)) return *right;
  }
  return kube::MissingRightIn(write_error).value_or("");
}

Blocked Summarize(const policy::Findings& findings, const absl::Status& write_error) {
  Blocked blocked{.reason = GravestReason(findings, write_error),
                  .holder = HolderAmong(findings.leftovers),
                  .missing_right = FirstMissingRight(findings, write_error)};
  blocked.fully_counted = !findings.partial && !findings.DiscoveryFailed();
  for (const policy::Leftover& left : findings.leftovers) {
    if (left.counts) blocked.objects_remaining += left.counts->objects;
    if (!left.counts || !left.counts->whole) blocked.fully_counted = false;
  }
  std::vector<std::string> causes;
  for (const policy::Condition& condition : ConditionsFor(findings)) {
    if (condition.status == "True") causes.push_back(condition.message);
  }
  if (!write_error.ok()) causes.push_back("cannot write the namespace: " + MessageOf(write_error));
  blocked.message = absl::StrJoin(causes, "; ");
  return blocked;
}

}  // namespace

std::pair<policy::Wake, Blocked> Wait::Renew(const policy::Findings& findings,
                                             const absl::Status& write_error) {
  Blocked event = Summarize(findings, write_error);
  event.changed = std::exchange(message_, event.message) != event.message;
  scope_ = {.content_pending = !findings.leftovers.empty() || !findings.discovery.ok()};
  // Nothing may be deleted while a pod remains, so a recheck that may delete always reads pods.
  if (!context_.config.observe) scope_.types.insert("pods");
  for (const policy::Leftover& left : findings.leftovers) scope_.types.insert(left.type->Name());
  is_for_a_failure_ = event.reason == BlockReason::kRequestFailed || !findings.discovery.ok();

  if (event.objects_remaining > 0 && event.objects_remaining < facts_.objects) facts_.backoffs = 0;
  facts_.objects = event.objects_remaining;
  facts_.failed = !write_error.ok() || !findings.discovery.ok();
  facts_.findings_changed = event.changed;
  Follow(findings);
  facts_.last_blocker_gone = LastBlockerIsGone();
  const policy::Wake wake =
      WakeAfterPass(facts_, backoff(), context_.clock.Now(), context_.random());
  if (wake.reason == policy::WakeReason::kBackoff) ++facts_.backoffs;
  return {wake, std::move(event)};
}

void Wait::OnPassStarted() {
  facts_.stirred = false;
  for (auto& [type, followed] : followed_) followed.removed = 0;
}

void Wait::Follow(const policy::Findings& findings) {
  std::vector<std::string> dead;
  if (findings.discovery.ok()) dead = (*findings.discovery)->DeadApis();
  dead_api_subscription_ = dead.empty() ? Handle() : dead_apis_.Subscribe(std::move(dead), [this] {
    on_wake_({policy::WakeReason::kDeadApisChanged, context_.clock.Now()});
  });

  facts_.all_watched = true;
  facts_.any_newly_watched = false;
  auto earlier = std::exchange(followed_, {});
  for (const policy::Leftover& left : findings.leftovers) {
    if (!left.error.ok() || !context_.config.sweep.watch_blockers) {
      facts_.all_watched = false;
      continue;
    }
    const std::string name = left.type->Name();
    // Moving the node keeps the entry where its subscription expects it.
    followed_.insert(earlier.extract(name));
    Followed& followed = followed_[name];
    followed.type = left.type;
    followed.objects = left.counts->objects;
    if (followed.subscription.watched) continue;
    followed.removed = 0;
    followed.subscription = monitor_.Subscribe(
        left.type, ns_, left.counts->resource_version,
        [this, &followed](BlockerMonitor::News news) { OnNews(followed, news); });
    followed.poll.Reset();
    facts_.any_newly_watched = facts_.any_newly_watched || followed.subscription.watched;
    facts_.all_watched = facts_.all_watched && followed.subscription.watched;
  }
}

void Wait::OnNews(Followed& followed, BlockerMonitor::News news) {
  using enum BlockerMonitor::News;
  const bool none_removed = followed.removed == 0;
  if (news == kWatchLost) {
    followed.subscription.watched = false;
    const auto on_polled = [this, &followed](BlockerMonitor::News polled) {
      OnNews(followed, polled);
    };
    followed.poll =
        monitor_.Subscribe(followed.type, ns_, /*resource_version=*/"", on_polled).handle;
  }
  if (news == kObjectRemoved) ++followed.removed;
  if (news == kAllRemoved) followed.removed = followed.objects;
  facts_.last_blocker_gone = LastBlockerIsGone();
  const std::optional<policy::Wake> wake =
      WakeOnNews(facts_, none_removed && followed.removed > 0, backoff(), context_.clock.Now(),
                 context_.random());
  facts_.stirred = true;
  if (!wake) return;
  if (wake->reason == policy::WakeReason::kBackoff) ++facts_.backoffs;
  on_wake_(*wake);
}

bool Wait::LastBlockerIsGone() const {
  return !followed_.empty() && std::ranges::all_of(followed_, [](const auto& entry) {
    return entry.second.removed >= entry.second.objects;
  });
}

}  // namespace nsctl::controller
