// The public headers' names for time, for code that may not see a Clock.
#pragma once

#include <chrono>

namespace nsctl {

using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::system_clock::time_point;

}  // namespace nsctl
