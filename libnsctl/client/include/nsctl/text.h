// Text as nsctl reads and shows it, for a host that does the same.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace nsctl::text {

// One line that is safe on a terminal: control characters, bidirectional
// overrides and invalid UTF-8 are written as \n, \x1b or \u202e.
std::string Printable(std::string_view text);

// Valid JSON, made fit for people: what Printable escapes is written as \u202e, and numbers as
// plain decimals of at most 15 digits, so 6.06 and not 6.06E0.
std::string ReadableJson(std::string_view json);

// For one path segment or query value: everything but letters, digits and
// "-._~" is percent-encoded, and so are the dots of "." and "..".
std::string PercentEncode(std::string_view text);

// Go's syntax, with days of 24 hours: "5s", "1m30s", "250ms", "7d", "0". Negative values and
// values over a year are refused.
absl::StatusOr<std::chrono::nanoseconds> ParseDuration(std::string_view text);

// Exact, and read back by ParseDuration.
std::string FormatDuration(std::chrono::nanoseconds duration);

// RFC 3339. Times that the clock cannot hold are refused.
std::optional<std::chrono::system_clock::time_point> ParseTimestamp(std::string_view text);

// "2026-01-02T03:04:05Z", and the same with six fractional digits.
std::string FormatTimestamp(std::chrono::system_clock::time_point time);
std::string FormatMicroTimestamp(std::chrono::system_clock::time_point time);

// A file or a pipe of UTF-8, without its byte order mark; "-" is standard input. An error starts
// with the path, and is NotFound only if there is no such file.
absl::StatusOr<std::string> ReadText(const std::filesystem::path& path, std::size_t max_bytes);

}  // namespace nsctl::text
