// Infers from the namespaces' changes whether another controller deletes them, and
// which it may be working in (safety rule 8). docs/safety.md gives the reasoning.
//
// The stock controller takes namespaces in the order of their deletion, 5 s after it. A
// pass leaves no mark until it ends: with a status write if the conditions differ, and
// then the finalize. Until then it deletes by name alone.
#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace nsctl::policy {

// A terminating namespace that has our finalizer, as the feed reports it.
struct Sighting {
  std::string_view name;
  std::string_view uid;
  std::uint64_t resource_version = 0;
  // By the apiserver's clock.
  WallTime created_at;
  WallTime deleted_at;
  // Of the five deletion conditions; zero if it has none.
  std::size_t conditions_hash = 0;
  bool reports_failure = false;
};

// What the length of a stock pass, and the age of our knowledge, depend on.
struct Pace {
  std::int64_t types = 0;
  Duration latency{};
};

enum class Grounds : std::uint8_t {
  // Another controller may be working in it.
  kNone,
  kAlone,
  kNotBegun,
  kBetweenPasses,
  kNotReached,
  // It looks to be far enough back in the queue, but a consistent read must say so.
  kNeedsWitnesses,
};

struct Clearance {
  Grounds grounds = Grounds::kNone;
  // The last moment at which the finalize may leave.
  TimePoint until = TimePoint::min();
};

class StockTracker {
 public:
  struct Witness {
    std::string name;
    std::string uid;
  };

  explicit StockTracker(int stock_workers) : workers_(stock_workers) {}

  // The feed's reports, in its order. Those between the first two come from a list.
  void ListBegan();
  void ListEnded(const std::set<std::string>& terminating, TimePoint now);
  void Saw(const Sighting& seen, TimePoint now, WallTime wall_now);
  void Left(std::string_view name, TimePoint now);

  // Our own writes, which are no sign of another.
  void WritingConditions(std::string_view name, std::size_t conditions_hash);
  void WroteConditions(std::string_view name, std::size_t conditions_hash,
                       std::uint64_t resource_version);
  void Finalizing(std::string_view name);
  // The server said that it did not apply our finalize.
  void FinalizeRefused(std::string_view name, TimePoint now);

  bool IsAlone(TimePoint now) const { return now < alone_until_; }
  bool seen_another() const { return seen_another_; }

  Clearance MayFinalize(std::string_view name, const Pace& pace, TimePoint now) const;

  // The oldest namespaces that no pass has ended in. While enough of them are still so,
  // stock's workers cannot have got past them. Confirm takes how many a read found so.
  std::vector<Witness> ChooseWitnesses(const Pace& pace, TimePoint now);
  void Confirm(int unmarked, TimePoint read_began);
  bool WitnessesAreAgeing(TimePoint now) const { return now >= confirmed_.renew_at; }

  // Whether to write our conditions over those of an empty namespace. Any write
  // brings a stock pass within 5 s, and this one makes the end of that pass show.
  bool NeedsNudge(std::string_view name) const;
  // Nudges can keep slow passes back to back, so after many there is a pause before each.
  // True when that pause ends.
  bool EndQuietIfDue(std::string_view name, TimePoint now);

  // When stock can first be expected in a namespace that we leave to it now.
  TimePoint ExpectedAt(std::string_view name, TimePoint now) const;
  // Whether it has been expected since `expected_at` for so long, with no sign
  // anywhere, that it cannot be running.
  bool IsOverdue(TimePoint expected_at, const Pace& pace, TimePoint now) const;
  void ConcludeAlone(TimePoint now);
  // Stock may list the namespaces afresh by then, and would queue them by name.
  void DoubtOrderUntil(TimePoint until) { unordered_until_ = until; }
  void DoubtAlone() { alone_until_ = TimePoint::min(); }

 private:
  // In stock's queue. A list gives no order but that of the timestamps and versions.
  struct Place {
    std::uint64_t generation = 0;
    WallTime listed_deleted_at;
    std::uint64_t resource_version = 0;
    std::uint64_t serial = 0;

    auto operator<=>(const Place&) const = default;

    // An edit after the deletion moves the version on, so within one second of a
    // list the order is only a guess.
    bool IsSurelyBehind(const Place& other) const {
      const bool same_listed_second = listed_deleted_at != WallTime() &&
                                      generation == other.generation &&
                                      listed_deleted_at == other.listed_deleted_at;
      return other < *this && !same_listed_second;
    }
  };

  struct OwnWrite {
    std::size_t conditions_hash = 0;
    std::uint64_t resource_version = 0;
  };

  struct Entry {
    std::string uid;
    Place place;
    TimePoint first_seen;
    // No stock pass begins before this.
    TimePoint untouched_until = TimePoint::min();
    // Stock queues names, so an earlier life may have booked this one a pass.
    bool may_jump_queue = false;
    bool finalizing = false;
    std::size_t conditions_hash = 0;
    std::uint64_t resource_version = 0;
    std::vector<std::size_t> own_writes;
    // The last of them that took effect, until the feed has got that far.
    std::optional<OwnWrite> unheard_write;
    // Writes by others that told of a failure: in all, and at least how many by their
    // conditions' hash. Then how often the last had come, and when, if a rest followed and nothing
    // was written since.
    int failures = 0;
    std::map<std::size_t, int> failures_by_wording;
    int repeats = 0;
    std::optional<TimePoint> failed_at;
    // When the last came, and the longest gap before one of the first few repeats.
    std::optional<TimePoint> last_failure;
    Duration pass_time{};
    // When our last write showed, if nobody else has written since.
    std::optional<TimePoint> written_at;
    std::optional<TimePoint> quiet_until;
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  struct Confirmation {
    Place last_witness;
    Duration pass_time{};
    TimePoint renew_at = TimePoint::min();
    TimePoint until = TimePoint::min();
  };

  const Entry* Find(std::string_view name) const;
  void Add(const Sighting& seen, TimePoint now, WallTime wall_now);
  void RecordFailure(Entry& entry, TimePoint now) const;
  bool RestsAfterThisPass(const Entry& entry, TimePoint now) const;
  void RecordSign(TimePoint now);
  void RecordPassEnd(const Entry& entry, TimePoint now);
  // The entry that has `ahead` unmarked ones before it.
  const Entry* UnmarkedAt(std::int64_t ahead) const;
  Duration ShortestPass(const Pace& pace, TimePoint now) const;
  std::int64_t WitnessesNeeded(const Pace& pace, TimePoint now) const;

  std::int64_t workers_;
  Entries entries_;
  // Those without conditions, that we are not finalizing.
  std::map<Place, Entries::const_iterator> unmarked_;
  std::uint64_t generation_ = 0;
  std::uint64_t next_serial_ = 0;
  // Stock was seen not to keep the order of those with a lower serial.
  std::uint64_t ordered_from_ = 0;
  // Nor is the order known of those first seen by this time.
  TimePoint unordered_until_ = TimePoint::min();
  // Unset during a list, and until one has ended.
  std::optional<TimePoint> watching_since_;
  // Hashes of the names that left lately, with when.
  std::multiset<std::size_t> recent_names_;
  std::deque<std::pair<TimePoint, std::size_t>> departures_;
  std::deque<TimePoint> pass_ends_;
  Confirmation asked_;
  Confirmation confirmed_;

  bool seen_another_ = false;
  TimePoint last_sign_ = TimePoint::min();
  TimePoint alone_until_ = TimePoint::min();
  Duration alone_for_ = std::chrono::hours(1);
};

}  // namespace nsctl::policy
