// Durations and timestamps as people and Kubernetes write them.
#include <fmt/format.h>

#include "absl/time/time.h"
#include "base/time.h"
#include "nsctl/text.h"

namespace nsctl::text {

absl::StatusOr<Duration> ParseDuration(std::string_view text) {
  // abseil knows no days, so a leading count of them is read as hours.
  const std::size_t unit = text.find_first_not_of("0123456789.");
  const bool has_days = unit != std::string_view::npos && text[unit] == 'd';
  const std::string days = has_days ? std::string(text.substr(0, unit)) + "h" : "0";
  const std::string rest(has_days ? text.substr(unit + 1) : text);
  absl::Duration per_day;
  absl::Duration parsed;
  // It reads a C string, so it would not see what follows a NUL.
  if (text.find('\0') != std::string_view::npos || !absl::ParseDuration(days, &per_day) ||
      !absl::ParseDuration(has_days ? "0s" + rest : rest, &parsed)) {
    return absl::InvalidArgumentError(
        fmt::format("\"{}\" is not a duration; write it like 5s, 250ms, 1m30s or 7d", text));
  }
  parsed += 24 * per_day;
  if (parsed < absl::ZeroDuration() || parsed > absl::Hours(24 * 365)) {
    return absl::InvalidArgumentError(fmt::format("\"{}\" is not between 0 and a year", text));
  }
  return absl::ToChronoNanoseconds(parsed);
}

std::string FormatDuration(Duration duration) {
  return absl::FormatDuration(absl::FromChrono(duration));
}

std::optional<WallTime> ParseTime(const char* format, std::string_view text) {
  absl::Time parsed;
  if (!absl::ParseTime(format, std::string(text), &parsed, nullptr)) return {};
  // Also keeps the difference of any two parsed times within Duration.
  const absl::Time epoch = absl::UnixEpoch();
  if (parsed < epoch || parsed > epoch + absl::Hours(24 * 365 * 250)) return {};
  return absl::ToChronoTime(parsed);
}

std::optional<WallTime> ParseTimestamp(std::string_view text) {
  return ParseTime(absl::RFC3339_full, text);
}

std::string FormatTimestamp(WallTime time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromChrono(time), absl::UTCTimeZone());
}

std::string FormatMicroTimestamp(WallTime time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::FromChrono(time), absl::UTCTimeZone());
}

}  // namespace nsctl::text
