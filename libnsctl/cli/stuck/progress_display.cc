#include "progress_display.h"

#include <fmt/format.h>

#include <cstdio>

#include "../output.h"
#include "../terminal.h"
#include "nsctl/text.h"

namespace nsctl::cli {
namespace {

constexpr std::size_t kBarWidth = 10;
// A log that is silent for longer looks hung.
constexpr Duration kRepeatInterval = std::chrono::seconds(15);

}  // namespace

ProgressDisplay::ProgressDisplay(LogLevel level)
    : level_(level), width_(level == LogLevel::kInfo ? TerminalWidth(stderr) : std::nullopt) {}

void ProgressDisplay::Show(const DeleteProgress& progress) {
  if (level_ > LogLevel::kInfo) return;
  const TimePoint now = std::chrono::steady_clock::now();
  std::string line = fmt::format("{}/{} gone", progress.gone, progress.total);
  const std::string news = line + progress.awaited;
  if (!progress.awaited.empty()) {
    const auto elapsed = std::chrono::floor<std::chrono::seconds>(now - started_at_);
    line += fmt::format(" after {}s; waiting for {}", elapsed.count(), progress.awaited);
  }
  if (width_) {
    const std::string filled(kBarWidth * progress.gone / progress.total, '#');
    // A line that wraps cannot be drawn over.
    bar_ = text::Abbreviate(text::Printable(fmt::format("[{:-<{}}] {}", filled, kBarWidth, line)),
                            *width_ - 4);
    Draw(bar_);
  } else if (news != printed_ || now - printed_at_ >= kRepeatInterval) {
    PrintNote(line);
    printed_ = news;
    printed_at_ = now;
  }
}

void ProgressDisplay::Warn(const std::string& message) const {
  if (level_ > LogLevel::kWarning) return;
  Clear();
  for (const std::string& line : FitToTerminal("nsctl: " + message, stderr)) {
    PrintNote(line);
  }
  Draw(bar_);
}

void ProgressDisplay::Draw(const std::string& bar) const {
  if (width_) std::fputs(("\r\x1b[K" + bar).c_str(), stderr);
}

}  // namespace nsctl::cli
