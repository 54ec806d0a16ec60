#include "progress_display.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "../output.h"
#include "../terminal.h"
#include "base/abbreviate.h"
#include "nsctl/text.h"

namespace nsctl::cli {
namespace {

constexpr std::size_t kBarWidth = 10;
constexpr Duration kCountInterval = std::chrono::seconds(1);

}  // namespace

ProgressDisplay::ProgressDisplay(LogLevel level)
    : level_(level), width_(level == LogLevel::kInfo ? TerminalWidth(stderr) : std::nullopt) {}

void ProgressDisplay::Show(const DeleteProgress& progress) {
  Update(progress.gone, progress.total, "gone", progress.awaited);
}

void ProgressDisplay::SetObjects(std::int64_t gone, std::int64_t left) {
  objects_gone_ = static_cast<std::size_t>(gone);
  objects_left_ = static_cast<std::size_t>(left);
}

InspectOptions ProgressDisplay::Follow(InspectOptions options) {
  options.on_progress = [this](std::size_t settled, std::size_t total) {
    const TimePoint now = std::chrono::steady_clock::now();
    // A few objects need no progress, and many are told of at their first batch.
    if (printed_.empty() ? settled == total : settled < total && now - counted_at_ < kCountInterval)
      return;
    counted_at_ = now;
    Update(settled, total, "done", "");
  };
  return options;
}

void ProgressDisplay::Update(std::size_t done, std::size_t total, const char* state,
                             const std::string& awaited) {
  if (level_ > LogLevel::kInfo || (done == 0 && awaited.empty())) return;
  std::string line = fmt::format("{}/{} {}", done, total, state);
  const bool is_news = std::exchange(printed_, line + awaited) != line + awaited;
  const std::size_t objects = done < total ? objects_gone_ + objects_left_ : 0;
  if (width_ && objects > 0) line += fmt::format(", {}/{} objects", objects_gone_, objects);
  if (!awaited.empty()) {
    const auto elapsed =
        std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - started_at_);
    line += fmt::format(" after {}s; waiting for {}", elapsed.count(), awaited);
  }
  if (width_) {
    // A namespace counts as one more object, so the bar is full only once all have gone.
    const std::size_t steps_done = done + std::min(objects_gone_, objects);
    const std::string filled(kBarWidth * steps_done / (total + objects), '#');
    // A line that wraps cannot be drawn over.
    bar_ = text::Abbreviate(text::Printable(fmt::format("[{:-<{}}] {}", filled, kBarWidth, line)),
                            *width_ - 4);
    Draw(bar_);
  } else if (is_news) {
    PrintNote(line);
  }
}

void ProgressDisplay::Clear() {
  if (!std::exchange(bar_, "").empty()) Draw("");
}

void ProgressDisplay::Warn(const std::string& message) {
  if (level_ > LogLevel::kWarning) return;
  Draw("");
  for (const std::string& line : FitToTerminal("nsctl: " + message, stderr)) {
    PrintNote(line);
  }
  Draw(bar_);
}

void ProgressDisplay::Draw(const std::string& bar) const {
  if (width_) std::fputs(("\r\x1b[K" + bar).c_str(), stderr);
}

}  // namespace nsctl::cli
