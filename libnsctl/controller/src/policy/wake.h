// When a blocked namespace is tried again, and why.
#pragma once

#include <cstdint>
#include <optional>

#include "base/backoff.h"

namespace nsctl::policy {

enum class WakeReason : std::uint8_t {
  kLastBlockerGone,
  kDeadApisChanged,
  // The apiserver is back, so what failed while it was away can be tried at once.
  kServerBack,
  // A shared watch may have begun after the read that it is to follow.
  kNewWatch,
  // Some blockers went, so the conditions are out of date.
  kFewerBlockers,
  kBackoff,
  // Everything is watched, and nothing has happened.
  kRoutine,
};

struct Wake {
  WakeReason reason = WakeReason::kBackoff;
  TimePoint at;

  // Otherwise only what blocked it is read again.
  bool NeedsFullPass() const {
    return reason == WakeReason::kLastBlockerGone || reason == WakeReason::kDeadApisChanged;
  }
};

struct WaitFacts {
  bool last_blocker_gone = false;
  // Of the types that block it.
  bool all_watched = false;
  bool any_newly_watched = false;
  // Discovery or the write of the namespace failed.
  bool failed = false;
  // The last pass found something else than the one before it.
  bool findings_changed = false;
  // A watch has reported a change since the last pass began.
  bool stirred = false;
  std::int64_t objects = 0;
  int backoffs = 0;
};

Wake WakeAfterPass(const WaitFacts& facts, const Backoff& backoff, TimePoint now,
                   std::uint64_t random);

// `facts.stirred` is as it was before this news. Nothing if it changes no plan.
std::optional<Wake> WakeOnNews(const WaitFacts& facts, bool first_removal_of_its_type,
                               const Backoff& backoff, TimePoint now, std::uint64_t random);

}  // namespace nsctl::policy
