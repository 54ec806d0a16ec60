// How the observer's values are written in logs and metrics.
#pragma once

#include <array>
#include <chrono>

#include "nsctl/observer.h"

namespace nsctl::cli {

// In the order of the enumerators.
inline constexpr std::array kBlockReasonLabels = {
    "content_remains", "pods_terminating", "finalizers", "request_failed", "discovery_failed"};
inline constexpr std::array kOutcomeLabels = {"finalized", "gone", "abandoned"};

inline const char* Label(BlockReason reason) {
  return kBlockReasonLabels.at(static_cast<std::size_t>(reason));
}

inline const char* Label(Outcome outcome) {
  return kOutcomeLabels.at(static_cast<std::size_t>(outcome));
}

inline double InSeconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace nsctl::cli
