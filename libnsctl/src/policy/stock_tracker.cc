#include "policy/stock_tracker.h"

#include <algorithm>
#include <utility>

namespace nsctl::policy {
namespace {

using namespace std::chrono_literals;

// Stock's delay after each change of a terminating namespace, and its first backoff.
constexpr Duration kStockDelay = 5s;
constexpr Duration kStockBackoff = 5ms;
// For a watch that is behind, and for timestamps in whole seconds.
constexpr Duration kSlack = 1s;
// How long stock's queue may still hold a name that has gone.
constexpr Duration kNameMemory = 30s;

// Bounds on what one type adds to a stock pass: two requests, each of which may wait
// 100 ms for the apiserver's cache, and longer on a server that is slow for us too.
constexpr Duration kQuickestType = 8ms;
constexpr Duration kSlowType = 250ms;
constexpr Duration kSlowestType = 1s;
// A pass can speed up at any time, as when our own load ends.
constexpr Duration kMostAssumedPass = 1s;
// A controller that was there may only be failing over, or in its longest backoff.
constexpr Duration kPatienceOnceSeen = 60s;
// We finalize before a returning one can leave a sign, so its absence is put to the test again.
constexpr Duration kFirstSpellAlone = 5min;
constexpr Duration kLongestSpellAlone = 24h;
// Up to this many failures stock's backoff is negligible, so that the time from one to the
// next shows how long a pass takes.
constexpr int kBackToBackFailures = 5;
// From this many on, it is over 40 s after one more.
constexpr int kSleepyFailures = 13;
constexpr Duration kLongestQuiet = 40s;
constexpr int kMaxNudgedFailures = 20;
constexpr std::size_t kMaxWordings = 8;
constexpr std::size_t kMaxOwnWrites = 4;

std::size_t HashOfName(std::string_view name) { return std::hash<std::string_view>()(name); }

}  // namespace

const StockTracker::Entry* StockTracker::Find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second;
}

void StockTracker::ListBegan() {
  ++generation_;
  watching_since_.reset();
}

void StockTracker::ListEnded(const std::set<std::string>& terminating, TimePoint now) {
  for (auto next = entries_.begin(); next != entries_.end();) {
    const std::string& name = (next++)->first;
    if (!terminating.contains(name)) Left(name, now);
  }
  ++generation_;
  watching_since_ = now;
}

void StockTracker::Add(const Sighting& seen, TimePoint now, WallTime wall_now) {
  using std::chrono::floor;
  using std::chrono::seconds;
  // In seconds, since timestamps from a cluster can be centuries apart.
  const auto between = [](WallTime from, WallTime to) -> Duration {
    return std::clamp<seconds>(
        floor<seconds>(to.time_since_epoch()) - floor<seconds>(from.time_since_epoch()), -1h, 1h);
  };
  const Duration lived = between(seen.created_at, seen.deleted_at);
  const bool past_unseen =
      !watching_since_ || now - *watching_since_ < lived + kStockDelay + kSlack;
  Entry entry{.uid = std::string(seen.uid),
              .place = {generation_, watching_since_ ? WallTime() : seen.deleted_at,
                        seen.resource_version, next_serial_++},
              .first_seen = now,
              .may_jump_queue = recent_names_.contains(HashOfName(seen.name)) ||
                                (lived <= kStockDelay + kSlack && past_unseen),
              .conditions_hash = seen.conditions_hash,
              .resource_version = seen.resource_version};
  // The watch and the timestamp must both say that the deletion is fresh.
  if (watching_since_ && !entry.may_jump_queue) {
    const Duration age = std::max<Duration>(between(seen.deleted_at, wall_now), 0s);
    entry.untouched_until = now + kStockDelay - 2 * kSlack - age;
  }
  const auto added = entries_.emplace(seen.name, std::move(entry)).first;
  if (seen.conditions_hash == 0) unmarked_.emplace(added->second.place, added);
}

void StockTracker::Saw(const Sighting& seen, TimePoint now, WallTime wall_now) {
  for (; !departures_.empty() && now - departures_.front().first > kNameMemory;
       departures_.pop_front()) {
    recent_names_.erase(recent_names_.find(departures_.front().second));
  }
  if (const Entry* known = Find(seen.name); known != nullptr && known->uid != seen.uid) {
    Left(seen.name, now);
  }
  const auto found = entries_.find(seen.name);
  if (found == entries_.end()) return Add(seen, now, wall_now);

  Entry& entry = found->second;
  entry.failed_at.reset();
  entry.resource_version = seen.resource_version;
  // A list can skip our write, and find that stock has put back the very conditions it replaced.
  if (entry.unheard_write && entry.unheard_write->resource_version <= seen.resource_version) {
    entry.conditions_hash = std::exchange(entry.unheard_write, std::nullopt)->conditions_hash;
    std::erase(entry.own_writes, entry.conditions_hash);
    entry.written_at = now;
    unmarked_.erase(entry.place);
  }
  if (std::exchange(entry.conditions_hash, seen.conditions_hash) == seen.conditions_hash) return;
  if (std::erase(entry.own_writes, seen.conditions_hash) == 0) {
    RecordPassEnd(entry, now);
    if (seen.reports_failure) RecordFailure(entry, now);
    entry.written_at.reset();
  } else {
    entry.written_at = now;
  }
  unmarked_.erase(entry.place);
}

// Stock fails in the same words each time. Another nsctl may write of a failure too, in the
// middle of stock's pass, but does not repeat itself. So each wording is counted apart.
void StockTracker::RecordFailure(Entry& entry, TimePoint now) const {
  ++entry.failures;
  auto& counts = entry.failures_by_wording;
  if (counts.size() == kMaxWordings) {
    const auto commonest =
        *std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
    counts = {commonest};
  }
  entry.repeats = ++counts[entry.conditions_hash];
  // A list does not say how long ago it was.
  if (watching_since_ && RestsAfterThisPass(entry, now)) entry.failed_at = now;
  const Duration cycle = now - std::exchange(entry.last_failure, now).value_or(now);
  if (entry.repeats > 1 && entry.repeats <= kBackToBackFailures) {
    entry.pass_time = std::max(entry.pass_time, cycle);
  }
  // Left alone, it runs at most two more passes, which write nothing, and then sleeps.
  if (entry.repeats >= kSleepyFailures) {
    entry.quiet_until = now + std::min(kStockDelay + 2 * cycle, kLongestQuiet);
  }
}

// Each write and each failure sets stock's one timer for the name. If that fires during a pass,
// the next follows at once whatever the backoff, and so on for as long as passes outlast it.
bool StockTracker::RestsAfterThisPass(const Entry& entry, TimePoint now) const {
  if (!entry.written_at) return false;
  // A pass that began after our write was started by the timer, and has used it up.
  const Duration since_write = now - *entry.written_at;
  if (since_write > 2 * entry.pass_time) return true;
  const bool wrote_in_its_sleep = entry.repeats > kSleepyFailures;
  if (wrote_in_its_sleep && since_write >= kStockDelay - kSlack / 4) return true;
  // Otherwise it can at least be behind two waves of others whose timers have fired.
  std::int64_t ahead = 0;
  return std::ranges::any_of(entries_, [&](const auto& named) {
    const Entry& other = named.second;
    const bool queued = other.written_at && now - *other.written_at > kStockDelay + kSlack;
    return queued && &other != &entry && !other.finalizing && ++ahead == 2 * workers_;
  });
}

void StockTracker::Left(std::string_view name, TimePoint now) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return;
  if (!found->second.finalizing) RecordSign(now);
  recent_names_.insert(departures_.emplace_back(now, HashOfName(name)).second);
  unmarked_.erase(found->second.place);
  entries_.erase(found);
}

void StockTracker::RecordSign(TimePoint now) {
  seen_another_ = true;
  last_sign_ = now;
  alone_until_ = TimePoint::min();
  alone_for_ = kFirstSpellAlone;
}

void StockTracker::RecordPassEnd(const Entry& entry, TimePoint now) {
  RecordSign(now);
  pass_ends_.push_back(now);
  if (std::ssize(pass_ends_) > 2 * workers_) pass_ends_.pop_front();
  // It has more workers than we were told, or has restarted and goes by name.
  const Entry* const last_in_reach = UnmarkedAt(2 * workers_ - 1);
  if (watching_since_ && unmarked_.contains(entry.place) && !entry.may_jump_queue &&
      last_in_reach != nullptr && last_in_reach->place < entry.place) {
    ordered_from_ = next_serial_;
  }
}

void StockTracker::WritingConditions(std::string_view name, std::size_t conditions_hash) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return;
  std::vector<std::size_t>& writes = found->second.own_writes;
  if (writes.size() == kMaxOwnWrites) writes.erase(writes.begin());
  writes.push_back(conditions_hash);
}

void StockTracker::WroteConditions(std::string_view name, std::size_t conditions_hash,
                                   std::uint64_t resource_version) {
  const auto found = entries_.find(name);
  if (found != entries_.end() && found->second.resource_version < resource_version)
    found->second.unheard_write = {conditions_hash, resource_version};
}

void StockTracker::Finalizing(std::string_view name) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return;
  found->second.finalizing = true;
  unmarked_.erase(found->second.place);
}

void StockTracker::FinalizeRefused(std::string_view name, TimePoint now) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return RecordSign(now);
  Entry& entry = found->second;
  entry.finalizing = false;
  if (entry.conditions_hash == 0) unmarked_.emplace(entry.place, found);
}

const StockTracker::Entry* StockTracker::UnmarkedAt(std::int64_t ahead) const {
  if (ahead >= std::ssize(unmarked_)) return nullptr;
  return &std::next(unmarked_.begin(), ahead)->second->second;
}

// Since `since`, stock has had two waves of work waiting and has ended no more than two.
Duration StockTracker::ShortestPass(const Pace& pace, TimePoint now) const {
  const Entry* const last = UnmarkedAt(2 * workers_ - 1);
  TimePoint since = last != nullptr ? last->first_seen + kStockDelay : now;
  if (std::ssize(pass_ends_) == 2 * workers_) since = std::max(since, pass_ends_.front());
  const Duration observed = std::min((now - since) / 2, kMostAssumedPass);
  return std::max(observed, std::max<std::int64_t>(pace.types, 1) * kQuickestType);
}

// One wave may end at any moment. The others must outlast our read and our write.
std::int64_t StockTracker::WitnessesNeeded(const Pace& pace, TimePoint now) const {
  return workers_ * (2 + 2 * pace.latency / ShortestPass(pace, now));
}

Clearance StockTracker::MayFinalize(std::string_view name, const Pace& pace, TimePoint now) const {
  if (IsAlone(now)) return {Grounds::kAlone, TimePoint::max()};
  const Entry* const entry = Find(name);
  if (entry == nullptr) return {};
  if (now + pace.latency < entry->untouched_until) {
    return {Grounds::kNotBegun, entry->untouched_until - pace.latency};
  }
  if (entry->failed_at) {
    // Its own status write brings it back after its delay, however long its backoff.
    const Duration rest =
        std::min(kStockBackoff * (1 << std::min(entry->repeats - 1, 10)), kStockDelay);
    const TimePoint until = *entry->failed_at + rest / 2 - pace.latency;
    if (rest >= std::max(kSlack, 4 * pace.latency) && now < until) {
      return {Grounds::kBetweenPasses, until};
    }
  }
  if (entry->conditions_hash != 0 || entry->may_jump_queue || entry->place.serial < ordered_from_ ||
      entry->first_seen <= unordered_until_) {
    return {};
  }
  if (now < confirmed_.until && entry->place.IsSurelyBehind(confirmed_.last_witness)) {
    return {Grounds::kNotReached, confirmed_.until};
  }
  const Entry* const last_witness = UnmarkedAt(WitnessesNeeded(pace, now) - 1);
  if (last_witness == nullptr || !entry->place.IsSurelyBehind(last_witness->place)) return {};
  return {Grounds::kNeedsWitnesses};
}

std::vector<StockTracker::Witness> StockTracker::ChooseWitnesses(const Pace& pace, TimePoint now) {
  const std::int64_t needed = WitnessesNeeded(pace, now);
  std::vector<Witness> witnesses;
  if (std::ssize(unmarked_) < needed) return witnesses;
  for (auto next = unmarked_.begin(); std::ssize(witnesses) < needed; ++next) {
    witnesses.push_back({next->second->first, next->second->second.uid});
    asked_ = {next->first, ShortestPass(pace, now)};
  }
  // From now on none of them may be finalized on the strength of an earlier read.
  confirmed_.last_witness = std::max(confirmed_.last_witness, asked_.last_witness);
  return witnesses;
}

void StockTracker::Confirm(int unmarked, TimePoint read_began) {
  const Duration allowance = (unmarked / workers_ - 1) * asked_.pass_time;
  if (allowance <= Duration::zero()) return;
  confirmed_ = asked_;
  confirmed_.renew_at = read_began + allowance / 2;
  confirmed_.until = read_began + allowance;
}

bool StockTracker::NeedsNudge(std::string_view name) const {
  const Entry* const entry = Find(name);
  return entry != nullptr && entry->conditions_hash != 0 && !entry->quiet_until &&
         entry->repeats < kMaxNudgedFailures && entry->failures < 5 * kMaxNudgedFailures;
}

bool StockTracker::EndQuietIfDue(std::string_view name, TimePoint now) {
  const auto found = entries_.find(name);
  if (found == entries_.end() || now < found->second.quiet_until.value_or(TimePoint::max())) {
    return false;
  }
  found->second.quiet_until.reset();
  return true;
}

TimePoint StockTracker::ExpectedAt(std::string_view name, TimePoint now) const {
  const Entry* const entry = Find(name);
  if (entry == nullptr || entry->conditions_hash != 0) return now + kStockDelay;
  return std::max(now, entry->first_seen + kStockDelay);
}

bool StockTracker::IsOverdue(TimePoint expected_at, const Pace& pace, TimePoint now) const {
  const Duration longest_pass =
      kSlack + pace.types * std::clamp(3 * pace.latency, kSlowType, kSlowestType);
  return now >= std::max(expected_at, last_sign_) + longest_pass +
                    (seen_another_ ? kPatienceOnceSeen : 0s);
}

void StockTracker::ConcludeAlone(TimePoint now) {
  seen_another_ = false;
  alone_until_ = now + alone_for_;
  alone_for_ = std::min(4 * alone_for_, kLongestSpellAlone);
}

}  // namespace nsctl::policy
