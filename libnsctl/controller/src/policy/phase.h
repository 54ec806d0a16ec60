// Where a terminating namespace stands, and where it may go from there.
#pragma once

#include <cstdint>

namespace nsctl::policy {

enum class Phase : std::uint8_t {
  // Queued for a full pass: in its hold, or after a pass that was not proof.
  kQueued,
  // Some content is being deleted during its hold. That proves nothing.
  kClearing,
  kSweeping,
  // It has to wait, and its conditions are being written.
  kReporting,
  kBlocked,
  // Proven empty, and about to be finalized if its name may be freed.
  kEmpty,
  // Its name may not be freed yet. The stock controller has been woken, and nsctl waits for it to
  // finalize, or for grounds to do so itself.
  kLeftToStock,
  // The write that finalizes it has left.
  kFinalizing,
  kFinished,
};

// Only a pass leads to kEmpty, and only kEmpty to a finalize (safety rule 1).
constexpr bool MayFollow(Phase from, Phase to) {
  using enum Phase;
  const bool proving = from == kSweeping || from == kEmpty || from == kFinalizing;
  switch (to) {
    case kQueued:
      return proving || from == kClearing || from == kLeftToStock;
    case kClearing:
      return from == kQueued;
    case kReporting:
      return proving || from == kLeftToStock;
    case kEmpty:
      return from == kSweeping;
    case kLeftToStock:
      return from == kReporting;
    case kSweeping:
      return from == kQueued || from == kBlocked;
    case kBlocked:
      return from == kReporting || from == kEmpty || from == kFinalizing;
    case kFinalizing:
      return from == kEmpty || from == kFinalizing;
    case kFinished:
      return from != kFinished;
  }
  return false;
}

}  // namespace nsctl::policy
