#include "engine/finalize/reuse_guard.h"

#include <fmt/format.h>

#include <boost/json/serialize.hpp>

#include "base/abbreviate.h"
#include "engine/sweep/impersonator.h"
#include "kube/json_fields.h"
#include "policy/conditions.h"
#include "policy/fence.h"

namespace nsctl::controller {
namespace {

constexpr Backoff kGroundsPoll{.base = std::chrono::seconds(1), .max = ReuseGuard::kLongestPoll};

constexpr int kMostDoublings = 6;
constexpr Duration kStockIsOverdue = std::chrono::minutes(1);

// The field manager, other than nsctl, that has written deletion conditions.
std::optional<std::string> ForeignWriter(const kube::NamespaceState& state) {
  const auto is_of_deletion = [](const std::string& type) {
    return type.starts_with("NamespaceDeletion") || type.ends_with("Remaining");
  };
  for (const kube::ConditionWriter& writer : state.condition_writers) {
    if (writer.manager != kube::kFieldManager && std::ranges::any_of(writer.types, is_of_deletion))
      return writer.manager;
  }
  return std::nullopt;
}

// The authorizer names the user that it refuses, and stock copies that into a condition. Nothing
// else in the cluster shows who stock is. nsctl's own errors have the HTTP status before it.
std::string RefusedStockUser(const kube::NamespaceState& state) {
  const std::string_view failure = policy::RecordedFailure(state);
  return failure.find("403 Forbidden") == std::string::npos ? UserRefusedIn(failure) : "";
}

// An apiserver shows nobody the write that removes a namespace, so an nsctl announces its own.
bool WasFinalizedByAnother(const kube::NamespaceState& last_state) {
  const auto is_announcement = [](const kube::NamespaceCondition& condition) {
    return condition.type == policy::kLeftToStockCondition && condition.status == "False";
  };
  return last_state.has_kubernetes_finalizer &&
         std::ranges::none_of(last_state.conditions, is_announcement);
}

}  // namespace

ReuseGuard::ReuseGuard(Context& context, const DiscoveryCache& discovery, Notify<> relist)
    : context_(context), discovery_(discovery), relist_(std::move(relist)) {
  if (warns_at_start_) control_plane_.Check();
}

void ReuseGuard::OnSeen(const std::string& name, const kube::NamespaceState& state, bool removed) {
  if (declared_) return;
  if (removed) last_removal_ = context_.clock.Now();
  const std::string user = RefusedStockUser(state);
  if (!user.empty() && user != policy::kStockAccount && user != policy::kManagerUser &&
      user != context_.config.fence.stock_user) {
    missed_user_ = text::Abbreviate(user, 128);
  }
  if (!seen_of_stock_.empty()) return;
  if (const std::optional<std::string> writer = ForeignWriter(state)) {
    seen_of_stock_ = fmt::format("{} wrote the conditions of namespace {}",
                                 text::Abbreviate(*writer, 128), name);
  } else if (removed && WasFinalizedByAnother(state)) {
    foreign_finalizes_ = std::min(foreign_finalizes_ + 1, kMostDoublings);
    waited_ = false;
    wait_from_ = context_.clock.Now();
  }
}

void ReuseGuard::OnListed(bool after_outage) {
  if (after_outage) wait_from_ = context_.clock.Now();
  // Stock's silence may be only a watch that has gone silent, which takes a list to rule out.
  if (context_.clock.Now() < EndOfWait()) return;
  waited_ = true;
  foreign_finalizes_ = 0;
  control_plane_.Check();
}

Handle ReuseGuard::AwaitCheck(TimePoint not_before, Done<> done) {
  if (!declared_) return control_plane_.Await(not_before, std::move(done));
  return context_.clock.Schedule(Duration::zero(), [done = std::move(done)]() mutable { done(); });
}

policy::GroundsFacts ReuseGuard::FactsOf(const NamespaceRecord& ns) const {
  // Deletes during the hold rely on a check that began after the deletion was seen.
  const TimePoint hold_end = ns.first_seen + context_.config.hold;
  return {.declared = declared_,
          .stock_user_named = !context_.config.fence.stock_user.empty(),
          .control_plane =
              control_plane_.FactsSince(context_.clock.Now() < hold_end ? ns.first_seen : hold_end),
          .unfenced_groups = discovery_.unfenced_groups(),
          .fence_opened = ns.fence_opened,
          .missed_user = missed_user_,
          .seen_of_stock = seen_of_stock_,
          .waited = waited_};
}

policy::Grounds ReuseGuard::GroundsOf(const NamespaceRecord& ns) const {
  return GroundsFor(FactsOf(ns));
}

TimePoint ReuseGuard::Rely() {
  if (declared_) return TimePoint::max();
  control_plane_.KeepFresh();
  return control_plane_.expiry();
}

Handle ReuseGuard::Leave(const NamespaceRecord& ns, policy::Grounds grounds, Done<> on_change) {
  if (left_.empty()) {
    polls_ = 0;
    PollLater();
  }
  const std::uint64_t id = next_left_++;
  left_.emplace(id, Left{ns, grounds, context_.clock.Now(), std::move(on_change)});
  return Handle([this, id] {
    left_.erase(id);
    if (left_.empty()) poll_.Reset();
  });
}

TimePoint ReuseGuard::EndOfWait() const {
  const auto first = std::ranges::find(left_, policy::Grounds::kAwaitingStock,
                                       [](const auto& entry) { return entry.second.grounds; });
  if (waited_ || first == left_.end()) return TimePoint::max();
  return std::max(first->second.since, wait_from_) +
         policy::WaitForStock(std::ssize(left_)) * (1 << foreign_finalizes_);
}

void ReuseGuard::Review() {
  const policy::GroundsFacts cluster{.stock_user_named = !context_.config.fence.stock_user.empty(),
                                     .control_plane = control_plane_.FactsSince(TimePoint::min()),
                                     .unfenced_groups = discovery_.unfenced_groups(),
                                     .missed_user = missed_user_};
  if (cluster.control_plane != nullptr && !cluster.control_plane->troubled) {
    context_.observer.OnFenceChecked(WhyNotFenced(cluster).empty());
    if (std::exchange(warns_at_start_, false) && GroundsFor(cluster) == policy::Grounds::kNone) {
      context_.observer.OnWarning("namespaces will be emptied, and then " +
                                  WhyLeftToStock(cluster));
    }
  }
  // A callback removes its own entry.
  for (auto next = left_.begin(); next != left_.end();) {
    Left& left = (next++)->second;
    const policy::GroundsFacts facts = FactsOf(left.ns);
    if (facts.control_plane == nullptr || facts.control_plane->troubled) continue;
    if (GroundsFor(facts) != left.grounds) left.on_change();
  }
}

void ReuseGuard::WarnIfStockIsAway() {
  const Left& oldest = left_.begin()->second;
  const bool overdue =
      oldest.grounds == policy::Grounds::kNone &&
      context_.clock.Now() >= std::max(oldest.since, last_removal_) + kStockIsOverdue;
  if (std::exchange(warned_of_absence_, overdue) || !overdue) return;
  context_.observer.OnWarning(fmt::format(
      "for a minute no stock controller has come for what was left to it, such as the empty "
      "namespace {}. If none runs, pass --guard-reused-names=false",
      oldest.ns.ref.name));
}

void ReuseGuard::PollLater() {
  const TimePoint now = context_.clock.Now();
  const TimePoint end_of_wait = EndOfWait();
  Duration delay = kGroundsPoll.After(polls_++, context_.random());
  if (now < end_of_wait) delay = std::min(delay, end_of_wait - now);
  poll_ = context_.clock.Schedule(delay, [this] {
    WarnIfStockIsAway();
    context_.clock.Now() >= EndOfWait() ? relist_() : control_plane_.Check();
    PollLater();
  });
}

}  // namespace nsctl::controller
