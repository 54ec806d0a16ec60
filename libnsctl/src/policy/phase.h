// Where a terminating namespace stands, and where it may go from there.
#pragma once

#include <cstdint>

namespace nsctl::policy {

enum class Phase : std::uint8_t {
  // Booked for a full pass: in its hold, or after a pass that was not proof.
  kQueued,
  // Content is being deleted during its hold, on request. That proves nothing.
  kClearing,
  kSweeping,
  // Something remains, and its conditions are being written.
  kReporting,
  kBlocked,
  // Proven empty, and waiting until its name may be freed.
  kEmpty,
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
      return proving || from == kClearing;
    case kClearing:
      return from == kQueued;
    case kReporting:
    case kEmpty:
      return proving;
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
