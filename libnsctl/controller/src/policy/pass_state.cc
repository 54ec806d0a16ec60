#include "policy/pass_state.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/invariant.h"
#include "base/status.h"

namespace nsctl::policy {
namespace {

// A read that timed out counts twice, as the next may take as long.
constexpr int kMaxReadFailures = 5;
constexpr Duration kFirstRereadDelay = std::chrono::milliseconds(25);
// While a clearing pass waits for pods to shut down.
constexpr Duration kShutdownPoll = std::chrono::milliseconds(250);

bool AllowsClearing(const absl::StatusOr<ObjectCounts>& counts) {
  return counts.ok() && counts->whole &&
         std::ranges::none_of(counts->finalizers, [](const auto& counted) {
           return IsThirdPartyFinalizer(counted.first);
         });
}

// Trouble that may well be over by the next request.
bool IsPassing(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsInternal(status) ||
         absl::IsResourceExhausted(status) || absl::IsOutOfRange(status) ||
         absl::IsDataLoss(status);
}

}  // namespace

PassState::PassState(SnapshotRef snapshot, const RecheckScope* recheck)
    : snapshot_(std::move(snapshot)), recheck_(recheck) {
  for (TypeId id = 0; id < snapshot_->types.size(); ++id) {
    const SweptType& type = snapshot_->types[id];
    if (AwaitsCensus(type, recheck)) {
      ++unanswered_;
      unanswered_leading_ += type.leads ? 1 : 0;
    } else if (!type.counted && (recheck == nullptr || recheck->types.contains(type.name))) {
      entries_.push_back({.type = id});
    }
  }
}

PassState::PassState(SnapshotRef snapshot, Clearing) : PassState(std::move(snapshot), nullptr) {
  clearing_ = true;
  clearing_stopped_ = !snapshot_->DeadApis().empty();
  // Types that the census does not read may have objects with finalizers too.
  ReadUncountedTypes();
}

PassState::PassState(SnapshotRef snapshot, const RecheckScope* recheck, Observing)
    : PassState(std::move(snapshot), recheck) {
  observing_ = true;
  ReadUncountedTypes();
}

void PassState::ReadUncountedTypes() {
  std::erase_if(entries_, [this](const Entry& entry) { return !TypeOf(entry).type->can_list; });
  for (Entry& entry : entries_) entry.state = State::kUnread;
}

bool PassState::AwaitsCensus(const SweptType& type, const RecheckScope* recheck) {
  return type.counted && (recheck != nullptr ? recheck->types.contains(type.name) : !type.is_alias);
}

PassState::Entry* PassState::Find(TypeId type) {
  const auto entry = std::ranges::find(entries_, type, &Entry::type);
  return entry == entries_.end() ? nullptr : &*entry;
}

const PassState::Entry& PassState::At(TypeId type) const {
  const auto entry = std::ranges::find(entries_, type, &Entry::type);
  NSCTL_INVARIANT(entry != entries_.end());
  return *entry;
}

void PassState::Remove(TypeId type) {
  std::erase_if(entries_, [type](const Entry& entry) { return entry.type == type; });
}

void PassState::OnRead(TypeId type, absl::StatusOr<ObjectCounts> counts, TimePoint now) {
  const SweptType& swept = snapshot_->types[type];
  Entry* entry = Find(type);
  NSCTL_INVARIANT(entry == nullptr ? unanswered_ > 0 : entry->state == State::kProving);
  if (entry == nullptr) {
    --unanswered_;
    unanswered_leading_ -= swept.leads ? 1 : 0;
  }
  if (observing_) return RecordObserved(type, std::move(counts));
  if (clearing_ && !AllowsClearing(counts)) clearing_stopped_ = true;
  if (counts.ok() && counts->objects == 0) {
    if (entry != nullptr) Remove(type);
    if (swept.alias && recheck_ == nullptr && !clearing_) {
      entries_.push_back({*swept.alias, State::kUnread});
    }
    return;
  }
  if (entry == nullptr) entry = &entries_.emplace_back(Entry{.type = type});
  entry->read_at = now;
  if (!counts.ok()) return RecordFailedRead(*entry, counts.status());
  if (!entry->objects) found_ += counts->objects;
  RecordContent(*entry, *std::move(counts));
  if (clearing_ && swept.type->IsPods() && entry->state == State::kLeftOver && entry->error.ok() &&
      entry->counts->held == entry->counts->objects) {
    entry->state = State::kUnread;
  }
}

void PassState::RecordObserved(TypeId type, absl::StatusOr<ObjectCounts> counts) {
  Remove(type);
  incomplete_ = incomplete_ || absl::IsPermissionDenied(counts.status());
  if (counts.ok() ? counts->objects == 0 : absl::IsPermissionDenied(counts.status())) return;
  Entry& entry = entries_.emplace_back(Entry{.type = type, .state = State::kLeftOver});
  if (!counts.ok())
    return entry.error.Update(text::Cannot("list " + TypeOf(entry).name, counts.status()));
  // What has not been deleted yet blocks nothing, whatever its finalizers.
  if (counts->held == 0) counts->finalizers.clear();
  entry.counts = std::make_unique<ObjectCounts>(*std::move(counts));
}

void PassState::RecordFailedRead(Entry& entry, const absl::Status& status) {
  const bool timed_out = absl::IsDeadlineExceeded(status);
  entry.counts.reset();
  entry.read_failures += timed_out ? 2 : 1;
  // A recheck has no proof of other types to lose, and is repeated anyway.
  if (recheck_ == nullptr && (timed_out || IsPassing(status)) &&
      entry.read_failures < kMaxReadFailures) {
    entry.state = State::kUnread;
    return;
  }
  entry.state = State::kLeftOver;
  entry.error.Update(text::Cannot("list " + TypeOf(entry).name, status));
}

void PassState::RecordContent(Entry& entry, ObjectCounts counts) {
  entry.objects = counts.objects;
  entry.accepted = 0;
  entry.read_failures = 0;
  entry.has_built_in_finalizers = std::ranges::any_of(
      counts.finalizers, [](const auto& counted) { return IsBuiltInFinalizer(counted.first); });
  const bool only_waiting = counts.whole && counts.held == counts.objects;
  const bool again =
      !only_waiting && (entry.error.ok() || IsPassing(entry.error)) && entry.deletes < kMaxDeletes;
  if (only_waiting || again) entry.error = absl::OkStatus();
  entry.state = again ? State::kFound : State::kLeftOver;
  entry.counts =
      !again || counts.NamesAll() ? std::make_unique<ObjectCounts>(std::move(counts)) : nullptr;
}

void PassState::OnDeleted(TypeId type, const absl::Status& status) {
  Entry* const entry = Find(type);
  NSCTL_INVARIANT(entry != nullptr && entry->state == State::kDeleting);
  entry->counts.reset();
  if (!status.ok()) entry->error = text::Cannot("delete " + TypeOf(*entry).name, status);
  const bool can_list = TypeOf(*entry).type->can_list;
  // While clearing nothing waits for it, and the pass after the hold reads it anyway.
  const bool needs_no_proof = clearing_ && !TypeOf(*entry).leads;
  // If the type cannot be listed, the delete's success is the only evidence there is.
  if (needs_no_proof || (!can_list && status.ok())) return Remove(type);
  entry->state = can_list ? State::kUnread : State::kLeftOver;
}

void PassState::OnDeletesAccepted(TypeId type, std::int64_t objects) {
  if (Entry* const entry = Find(type)) entry->accepted += objects;
}

std::optional<ObjectTally> PassState::Tally() const {
  if (unanswered_ > 0) return std::nullopt;
  std::int64_t left = 0;
  for (const Entry& entry : entries_) {
    const std::int64_t counted = entry.objects.value_or(entry.counts ? entry.counts->objects : 0);
    left += std::max<std::int64_t>(0, counted - entry.accepted);
  }
  return ObjectTally{std::max(found_, left), left};
}

// The tier that may be deleted now; none (-1) while an earlier one is unread.
int PassState::OpenTier() const {
  if (unanswered_leading_ > 0) return -1;
  int tier = std::numeric_limits<int>::max();
  for (const Entry& entry : entries_) tier = std::min(tier, TypeOf(entry).tier);
  return tier;
}

bool PassState::MayDelete(const Entry& entry, int open_tier) const {
  if (entry.state != State::kFound || TypeOf(entry).tier != open_tier) return false;
  if (!clearing_) return true;
  return TypeOf(entry).clears_early && unanswered_ == 0 &&
         std::ranges::all_of(entries_,
                             [](const Entry& other) { return other.objects.has_value(); });
}

Duration PassState::DelayBeforeReading(const Entry& entry) const {
  if (entry.read_failures > 0) return kFirstRereadDelay * (1 << entry.read_failures);
  return clearing_ && entry.counts ? kShutdownPoll : Duration::zero();
}

std::optional<Step> PassState::Next() {
  const int open = OpenTier();
  bool busy = unanswered_ > 0 && !clearing_stopped_;
  for (Entry& entry : entries_) {
    if (clearing_stopped_) {
      busy = busy || entry.state == State::kDeleting;
      continue;
    }
    if (MayDelete(entry, open)) {
      entry.state = State::kDeleting;
      ++entry.deletes;
      return Step{Step::Kind::kDelete, entry.type};
    }
    if (entry.state == State::kUnread) {
      entry.state = State::kProving;
      return Step{Step::Kind::kProve, entry.type, DelayBeforeReading(entry)};
    }
    busy = busy || entry.state == State::kDeleting || entry.state == State::kProving;
  }
  if (busy || std::exchange(concluded_, true)) return std::nullopt;
  return Step{Step::Kind::kConclude};
}

std::pair<Conclusion, Findings> PassState::Conclude(const std::string& ns) {
  NSCTL_INVARIANT(concluded_);
  Findings findings{.discovery = snapshot_, .partial = recheck_ != nullptr || incomplete_};
  if (clearing_) return {Conclusion::kNeedsFullPass, std::move(findings)};
  // Later tiers have not been deleted yet, so they are not what blocks the namespace.
  const int open = OpenTier();
  for (Entry& entry : entries_) {
    if (TypeOf(entry).tier != open && !observing_) {
      findings.partial = true;
      continue;
    }
    Leftover& left = findings.leftovers.emplace_back(Leftover{TypeOf(entry).type, {}, entry.error});
    if (!entry.counts) continue;
    left.counts = std::move(*entry.counts);
    if (left.counts->terminating < left.counts->objects && !observing_) {
      left.error.Update(absl::UnknownError(
          fmt::format("unexpected items still remain in namespace: {} for gvr: {}/{}, Resource={}",
                      ns, left.type->group, left.type->version, left.type->resource)));
    }
  }
  if (observing_) return {Conclusion::kBlocked, std::move(findings)};
  Conclusion conclusion = findings.Clean() ? Conclusion::kEmpty : Conclusion::kBlocked;
  if (recheck_ != nullptr &&
      (findings.Clean() || (recheck_->content_pending && entries_.empty()))) {
    conclusion = Conclusion::kNeedsFullPass;
  }
  NSCTL_INVARIANT(conclusion != Conclusion::kEmpty || (entries_.empty() && unanswered_ == 0));
  return {conclusion, std::move(findings)};
}

}  // namespace nsctl::policy
