// The public headers' names for time, for code that may not see a Clock.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace nsctl {

using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::system_clock::time_point;

namespace text {

inline constexpr const char* kHttpDate = "%a, %d %b %Y %H:%M:%S GMT";

// `format` is abseil's. Times that the clock cannot hold are refused.
std::optional<WallTime> ParseTime(const char* format, std::string_view text);

}  // namespace text
}  // namespace nsctl
