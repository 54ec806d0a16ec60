// The wait before trying again.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/time.h"

namespace nsctl {

struct Backoff {
  // After `failures` earlier ones: doubling up to `max`, less up to a half by `random`.
  Duration After(int failures, std::uint64_t random) const {
    Duration delay = base;
    for (int i = 0; i < failures && delay < max; ++i) delay *= 2;
    delay = std::min(delay, max);
    // Not a std distribution, whose results differ between standard libraries.
    return delay - Duration(random % static_cast<std::uint64_t>(delay.count() / 2 + 1));
  }

  Duration base;
  Duration max;
};

}  // namespace nsctl
