// The account of one pass over one namespace. Each type not known to be empty goes round
//
//   found -> deleting -> proving -> gone, found again, or left over
//
// and the state says what to do next. It finds the namespace empty only if it saw
// every type gone (safety rule 1), and opens a tier only once those before it are (rule 5).
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "policy/conditions.h"

namespace nsctl::policy {

struct Step {
  enum class Kind : std::uint8_t { kDelete, kProve, kConclude };

  Kind kind = Kind::kConclude;
  TypeId type = 0;
  // Before a read that is being tried again.
  Duration delay{};

  bool operator==(const Step&) const = default;
};

// What a recheck covers: the types that were left over, and always pods (rule 5).
struct RecheckScope {
  std::set<std::string> types;
  // Content may be waiting behind them, or was never looked at.
  bool content_pending = false;
};

// A pass during the hold, under `clear_early`. It reads everything before it deletes anything,
// stops at a third party's finalizer or at what it cannot read, and is never proof.
struct Clearing {};

// A pass under `observe`. It counts every type once, deletes nothing, and is never proof.
struct Observing {};

enum class Conclusion : std::uint8_t {
  kEmpty,
  kBlocked,
  // Nothing was in the way, but only a full pass is proof.
  kNeedsFullPass,
};

// Only for showing progress.
struct ObjectTally {
  // At the pass's first read of each type.
  std::int64_t found = 0;
  std::int64_t left = 0;
};

class PassState {
 public:
  // The first delete may work from a stale cache, and the second may miss an object that landed
  // late.
  static constexpr int kMaxDeletes = 3;

  enum class State : std::uint8_t { kFound, kDeleting, kUnread, kProving, kLeftOver };

  struct Entry {
    TypeId type = 0;
    State state = State::kFound;
    bool has_built_in_finalizers = false;
    std::uint8_t deletes = 0;
    std::uint8_t read_failures = 0;
    // As last counted, and when that read ended.
    std::optional<std::int64_t> objects;
    TimePoint read_at;
    // Since then, by the replies to deletes. It proves nothing.
    std::int64_t accepted = 0;
    absl::Status error;
    // Kept only if it names every object, or the type is left over.
    std::unique_ptr<ObjectCounts> counts;
  };

  // A null `recheck` makes it a full pass.
  PassState(SnapshotRef snapshot, const RecheckScope* recheck);

  PassState(SnapshotRef snapshot, Clearing);
  PassState(SnapshotRef snapshot, const RecheckScope* recheck, Observing);

  // Whether it expects the census's answer for the type.
  static bool AwaitsCensus(const SweptType& type, const RecheckScope* recheck);

  void OnRead(TypeId type, absl::StatusOr<ObjectCounts> counts, TimePoint now);
  void OnDeleted(TypeId type, const absl::Status& status);

  // The tally is nothing until every type has been read once. Some may have been deleted by then.
  void OnDeletesAccepted(TypeId type, std::int64_t objects);
  std::optional<ObjectTally> Tally() const;

  // Gives each step once; nothing while it waits for answers.
  std::optional<Step> Next();

  // For a type that is not known to be empty.
  const Entry& At(TypeId type) const;

  // After the step kConclude.
  std::pair<Conclusion, Findings> Conclude(const std::string& ns);

 private:
  const SweptType& TypeOf(const Entry& entry) const { return snapshot_->types[entry.type]; }
  Entry* Find(TypeId type);
  void Remove(TypeId type);
  void RecordFailedRead(Entry& entry, const absl::Status& status);
  static void RecordContent(Entry& entry, ObjectCounts counts);
  void ReadUncountedTypes();
  void RecordObserved(TypeId type, absl::StatusOr<ObjectCounts> counts);
  int OpenTier() const;
  bool MayDelete(const Entry& entry, int open_tier) const;
  Duration DelayBeforeReading(const Entry& entry) const;

  SnapshotRef snapshot_;
  const RecheckScope* recheck_;
  // Census answers still to come: in all, and for types that go before others.
  int unanswered_ = 0;
  int unanswered_leading_ = 0;
  std::int64_t found_ = 0;
  bool clearing_ = false;
  bool observing_ = false;
  // A type that it may not list was passed over.
  bool incomplete_ = false;
  bool clearing_stopped_ = false;
  bool concluded_ = false;
  std::vector<Entry> entries_;
};

}  // namespace nsctl::policy
