#include "controller/write/reuse_guard.h"

#include "absl/strings/numbers.h"
#include "controller/write/terminating_query.h"

namespace nsctl::controller {
namespace {

constexpr Duration kReviewInterval = std::chrono::milliseconds(250);
constexpr Duration kWitnessRetry = std::chrono::milliseconds(50);
constexpr Duration kUselessWitnessRetry = std::chrono::seconds(1);
// The stock controller backs off, lists and holds before it works again.
constexpr Duration kStockRecovery = std::chrono::seconds(10);
// For a nudge that keeps failing, or has nothing to change.
constexpr Duration kNudgePatience = std::chrono::seconds(60);

std::size_t HashOfConditions(const kube::NamespaceState& state) {
  return state.conditions.empty() ? 0 : std::hash<std::string>()(state.conditions) | 1;
}

std::uint64_t VersionOf(const kube::ObjectMeta& meta) {
  std::uint64_t version = 0;
  return absl::SimpleAtoi(meta.resource_version, &version) ? version : 0;
}

}  // namespace

void ReuseGuard::OnTerminating(const kube::ObjectMeta& meta, const kube::NamespaceState& state) {
  if (!context_.config.guard_reused_names) return;
  tracker_.Saw({.name = meta.name,
                .uid = meta.uid,
                .resource_version = VersionOf(meta),
                .created_at = state.created_at.value_or(WallTime()),
                .deleted_at = state.deleted_at.value_or(WallTime()),
                .conditions_hash = HashOfConditions(state),
                .reports_failure = state.reports_failure},
               context_.clock.Now(), context_.clock.WallNow());
  if (const auto left = left_.find(meta.name); left != left_.end()) {
    left->second.changed = true;
    ReviewAfter(Duration::zero());
  }
  if (tracker_.seen_another() && !context_.config.order.empty() &&
      !std::exchange(warned_of_order_, true)) {
    context_.observer.OnWarning(
        "order cannot be kept: another controller deletes namespaces here, in its own order");
  }
}

void ReuseGuard::OnListed(const std::set<std::string>& terminating, bool after_outage) {
  const TimePoint now = context_.clock.Now();
  tracker_.ListEnded(terminating, now);
  if (after_outage) ExpectStockToRecover();
  // Only a list can show that the silence was not the watch's own.
  if (!IsOverdue()) return;
  tracker_.ConcludeAlone(now);
  if (!std::exchange(warned_of_wait_, true)) {
    context_.observer.OnWarning(
        "waited for another namespace controller and saw none; if none ever runs here, turning "
        "guard_reused_names off saves this wait");
  }
  ReviewAfter(Duration::zero());
}

void ReuseGuard::OnWritingStatus(const std::string& name, std::string_view json) {
  tracker_.WritingConditions(name, HashOfConditions(reader_.Namespace(json)));
}

void ReuseGuard::OnStatusWritten(const std::string& name, std::string_view json) {
  if (const auto left = left_.find(name); left != left_.end()) {
    TimePoint& expected_at = left->second.expected_at;
    expected_at = std::min(expected_at, tracker_.ExpectedAt(name, context_.clock.Now()));
  }
  const absl::StatusOr<kube::ObjectMeta> meta = reader_.Object(json);
  if (!meta.ok()) return;
  tracker_.WroteConditions(name, HashOfConditions(reader_.Namespace(json)), VersionOf(*meta));
}

void ReuseGuard::OnFinalizeRefused(const std::string& name) {
  tracker_.FinalizeRefused(name, context_.clock.Now());
}

policy::Pace ReuseGuard::CurrentPace() const {
  return {.types = discovery_.type_count(), .latency = context_.client.latency()};
}

void ReuseGuard::LookAround() {
  if (!context_.config.guard_reused_names) return;
  control_plane_.ReadManager();
  if (OthersMayFinalize()) control_plane_.ReadFence();
}

void ReuseGuard::OnNewManager() {
  tracker_.DoubtAlone();
  ExpectStockToRecover();
}

void ReuseGuard::ExpectStockToRecover() {
  stock_ready_at_ = context_.clock.Now() + kStockRecovery;
  tracker_.DoubtOrderUntil(stock_ready_at_);
}

std::optional<TimePoint> ReuseGuard::Clearance(const std::string& name) {
  if (!OthersMayFinalize()) return TimePoint::max();
  LookAround();
  if (const std::optional<TimePoint> until = control_plane_.FencedUntil()) return until;
  const TimePoint now = context_.clock.Now();
  using enum policy::Grounds;
  const auto [grounds, until] = tracker_.MayFinalize(name, CurrentPace(), now);
  if (grounds == kNeedsWitnesses || (grounds == kNotReached && tracker_.WitnessesAreAgeing(now))) {
    ReadWitnesses();
  }
  return now < until ? std::optional(until) : std::nullopt;
}

void ReuseGuard::ReadWitnesses() {
  const TimePoint began = context_.clock.Now();
  if (began < read_witnesses_from_) return;
  const auto witnesses = tracker_.ChooseWitnesses(CurrentPace(), began);
  if (witnesses.empty()) return;
  read_witnesses_from_ = TimePoint::max();
  NameSet names;
  std::set<std::string> uids;
  bool names_fit = true;
  for (const policy::StockTracker::Witness& witness : witnesses) {
    names_fit = names.Add(witness.name) && names_fit;
    uids.insert(witness.uid);
  }
  const auto unmarked = std::make_shared<int>(0);
  witness_read_ = kube::ListAll(
      context_.client, TerminatingQuery(names_fit ? names : NameSet()),
      [this, unmarked, uids = std::move(uids)](const kube::ObjectMeta& meta,
                                               std::string_view json) {
        if (!uids.contains(meta.uid)) return;
        const kube::NamespaceState state = reader_.Namespace(json);
        *unmarked += state.has_our_finalizer && state.conditions.empty() ? 1 : 0;
      },
      [this, unmarked, began](const absl::StatusOr<kube::PageInfo>& page) {
        // Finding none at all means a release that does not label namespaces with their names.
        const bool useful = page.ok() && *unmarked > 0;
        if (useful) tracker_.Confirm(*unmarked, began);
        read_witnesses_from_ =
            context_.clock.Now() + (useful ? kWitnessRetry : kUselessWitnessRetry);
        ReviewAfter(Duration::zero());
      });
}

Handle ReuseGuard::Leave(const std::string& name, Notify<> on_news) {
  // Until it has been nudged, stock may be backing off, and its pass would leave no sign.
  const TimePoint from =
      context_.clock.Now() + (NeedsNudge(name) ? kNudgePatience : Duration::zero());
  const auto [place, is_new] =
      left_.emplace(name, Left{tracker_.ExpectedAt(name, from), std::move(on_news)});
  NSCTL_INVARIANT(is_new);
  ReviewAfter(kReviewInterval);
  return Handle([this, place] { left_.erase(place); });
}

bool ReuseGuard::IsOverdue() const {
  // Under the fence we need not guess that we are alone, and a wrong guess is unsafe even there.
  if (left_.empty() || !OthersMayFinalize() || control_plane_.FenceMayCome()) return false;
  TimePoint expected_at = TimePoint::max();
  for (const auto& [name, left] : left_) expected_at = std::min(expected_at, left.expected_at);
  return tracker_.IsOverdue(std::max(expected_at, stock_ready_at_), CurrentPace(),
                            context_.clock.Now());
}

void ReuseGuard::ReviewAfter(Duration delay) {
  const TimePoint at = context_.clock.Now() + delay;
  if (left_.empty() || at >= review_at_) return;
  review_at_ = at;
  review_ = context_.clock.Schedule(delay, [this] { Review(); });
}

void ReuseGuard::Review() {
  review_at_ = TimePoint::max();
  for (auto& [name, left] : left_) {
    const bool may_nudge_again = tracker_.EndQuietIfDue(name, context_.clock.Now());
    if (std::exchange(left.changed, false) || may_nudge_again || Clearance(name)) left.on_news();
  }
  if (IsOverdue()) relist_();
  ReviewAfter(kReviewInterval);
}

}  // namespace nsctl::controller
