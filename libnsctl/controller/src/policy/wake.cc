#include "policy/wake.h"

namespace nsctl::policy {

Wake WakeAfterPass(const WaitFacts& facts, const Backoff& backoff, TimePoint now,
                   std::uint64_t random) {
  if (facts.last_blocker_gone) return {WakeReason::kLastBlockerGone, now};
  const bool covered = facts.all_watched && !facts.failed;
  if (covered && !facts.any_newly_watched && !facts.stirred) {
    // All such namespaces wake at the same moments, and so share one sweep.
    const Duration grid = std::max(backoff.max / 2, Duration(1));
    return {WakeReason::kRoutine, now + backoff.max - now.time_since_epoch() % grid};
  }
  if (covered && facts.any_newly_watched && facts.findings_changed) {
    return {WakeReason::kNewWatch, now + backoff.After(0, random)};
  }
  return {WakeReason::kBackoff, now + backoff.After(facts.backoffs, random)};
}

std::optional<Wake> WakeOnNews(const WaitFacts& facts, bool first_removal_of_its_type,
                               const Backoff& backoff, TimePoint now, std::uint64_t random) {
  if (facts.last_blocker_gone) return Wake{WakeReason::kLastBlockerGone, now};
  // Removals are finite, so they need no backoff, only time in proportion to what a
  // recheck has to read.
  if (first_removal_of_its_type) {
    return Wake{WakeReason::kFewerBlockers,
                now + backoff.base + std::chrono::milliseconds(facts.objects)};
  }
  if (facts.stirred) return std::nullopt;
  return Wake{WakeReason::kBackoff, now + backoff.After(facts.backoffs, random)};
}

}  // namespace nsctl::policy
