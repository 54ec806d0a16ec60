// Durations and timestamps as people and Kubernetes write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "nsctl/connection.h"

namespace nsctl::text {

// Go's syntax: "5s", "1m30s", "250ms", "0". Negative values and values over a
// year are refused.
absl::StatusOr<Duration> ParseDuration(std::string_view text);

// Exact, and read back by ParseDuration.
std::string FormatDuration(Duration duration);

inline double InSeconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// RFC 3339. Times that WallTime cannot hold are refused.
std::optional<WallTime> ParseTimestamp(std::string_view text);

// "2026-01-02T03:04:05Z", and the same with six fractional digits.
std::string FormatTimestamp(WallTime time);
std::string FormatMicroTimestamp(WallTime time);

}  // namespace nsctl::text
