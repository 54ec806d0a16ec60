#include "log.h"

#include <fmt/format.h>
#include <spdlog/async.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>

#include "../output.h"
#include "absl/strings/ascii.h"
#include "nsctl/text.h"

namespace nsctl::cli {
namespace {

constexpr std::size_t kQueuedLogLines = 4096;
constexpr std::chrono::seconds kLogDrainTime{3};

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

std::string FormatLine(LogFormat format, std::string_view message,
                       const boost::json::object& fields) {
  const bool json = format == LogFormat::kJson;
  std::string line = json ? fmt::format(R"("message":"{}")", message) : std::string(message);
  for (const auto& field : fields) {
    const std::string_view key = field.key();
    const std::string value = FormatField(field.value(), format);
    line += json ? fmt::format(R"(,"{}":{})", key, value) : fmt::format(" {}={}", key, value);
  }
  return line;
}

}  // namespace

// The queue and its far end. It avoids stdio, whose lock a blocked write would keep.
class Log::Sink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex>,
                        public std::enable_shared_from_this<Sink> {
 public:
  explicit Sink(LogFormat format) : format_(format) {}

  const std::shared_ptr<spdlog::details::thread_pool>& queue() const { return queue_; }
  std::size_t DroppedLines() const { return queue_->overrun_counter() + refused_; }

  // Stops the thread once it has reached a flush. One that is stuck in a write cannot be joined,
  // so it is left, with this sink, for the process's exit.
  void Close() {
    if (flushed_.get_future().wait_for(kLogDrainTime) == std::future_status::ready) {
      queue_.reset();
    } else {
      kept_ = shared_from_this();
    }
  }

 private:
  void sink_it_(const spdlog::details::log_msg& line) override {
    if (const std::size_t dropped = DroppedLines(); dropped > reported_) {
      const std::string notice =
          FormatLine(format_, "log lines dropped", {{"count", dropped - reported_}});
      if (Emit({line.time, {}, {}, spdlog::level::warn, notice})) reported_ = dropped;
    }
    if (!Emit(line)) ++refused_;
  }

  void flush_() override { flushed_.set_value(); }

  bool Emit(const spdlog::details::log_msg& line) {
    spdlog::memory_buf_t text;
    formatter_->format(line, text);
    for (std::string_view rest(text.data(), text.size()); !rest.empty();) {
      const ssize_t written = write(STDERR_FILENO, rest.data(), rest.size());
      if (written <= 0) return false;
      rest.remove_prefix(written);
    }
    return true;
  }

  LogFormat format_;
  std::size_t reported_ = 0;
  std::atomic<std::size_t> refused_ = 0;
  std::promise<void> flushed_;
  std::shared_ptr<Sink> kept_;
  std::shared_ptr<spdlog::details::thread_pool> queue_ =
      std::make_shared<spdlog::details::thread_pool>(kQueuedLogLines, /*threads_n=*/1);
};

Log::Log(LogFormat format, LogLevel level)
    : format_(format),
      level_(level),
      sink_(std::make_shared<Sink>(format)),
      logger_(std::make_shared<spdlog::async_logger>(
          "nsctl", sink_, sink_->queue(), spdlog::async_overflow_policy::overrun_oldest)) {
  logger_->set_level(spdlog::level::debug);
  logger_->set_pattern(format == LogFormat::kJson
                           ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
                           : "%Y-%m-%dT%H:%M:%S.%eZ %-7l %v",
                       spdlog::pattern_time_type::utc);
}

Log::~Log() {
  logger_->flush();
  sink_->Close();
}

std::size_t Log::DroppedLines() const { return sink_->DroppedLines(); }

void Log::Write(LogLevel level, std::string_view message, const boost::json::object& fields) {
  if (!Wants(level)) return;
  const std::string line = FormatLine(format_, message, fields);
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  logger_->log(kLevels.at(static_cast<std::size_t>(level)), spdlog::string_view_t(line));
}

}  // namespace nsctl::cli
