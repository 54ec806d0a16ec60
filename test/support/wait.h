// Waiting for something that happens in another process.
#pragma once

#include <chrono>
#include <functional>
#include <thread>

#include "nsctl/connection.h"

namespace nsctl::test {

// Generous, because it only bounds how long a failure takes to show.
inline constexpr Duration kPatience = std::chrono::seconds(90);

// Polls `condition`. False if it still does not hold after `timeout`.
[[nodiscard]] inline bool WaitFor(const std::function<bool()>& condition,
                                  Duration timeout = kPatience) {
  const TimePoint deadline = std::chrono::steady_clock::now() + timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return true;
}

}  // namespace nsctl::test
