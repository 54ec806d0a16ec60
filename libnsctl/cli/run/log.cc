#include "log.h"

#include <fmt/format.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>

#include "../output.h"
#include "absl/strings/ascii.h"
#include "base/escape.h"

namespace nsctl::cli {
namespace {

bool IsBareWord(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-._:/").find(c) != std::string_view::npos;
  });
}

std::string FormatField(const boost::json::value& value, LogFormat format) {
  // Boost.JSON would write 5.012 as 5.012E0.
  if (value.is_double()) return fmt::format("{:.3f}", value.get_double());
  if (!value.is_string()) return SerializeJson(value);
  const std::string_view raw = value.get_string();
  if (format == LogFormat::kText && IsBareWord(raw)) return std::string(raw);
  // An error may quote a reply that is not UTF-8, which JSON cannot carry.
  return SerializeJson(boost::json::string(text::Printable(raw)));
}

}  // namespace

Log::Log(LogFormat format, LogLevel level)
    : format_(format),
      level_(level),
      logger_(std::make_shared<spdlog::logger>("nsctl",
                                               std::make_shared<spdlog::sinks::stderr_sink_mt>())) {
  logger_->set_level(spdlog::level::debug);
  logger_->set_pattern(format == LogFormat::kJson
                           ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
                           : "%Y-%m-%dT%H:%M:%S.%eZ %-7l %v",
                       spdlog::pattern_time_type::utc);
}

void Log::Write(LogLevel level, std::string_view message, const boost::json::object& fields) {
  if (!Wants(level)) return;
  const bool json = format_ == LogFormat::kJson;
  std::string line = json ? fmt::format(R"("message":"{}")", message) : std::string(message);
  for (const auto& field : fields) {
    const std::string_view key = field.key();
    const std::string value = FormatField(field.value(), format_);
    line += json ? fmt::format(R"(,"{}":{})", key, value) : fmt::format(" {}={}", key, value);
  }
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  logger_->log(kLevels.at(static_cast<std::size_t>(level)), spdlog::string_view_t(line));
}

}  // namespace nsctl::cli
