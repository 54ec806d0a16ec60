// How far `nsctl delete` has come, on standard error: a bar on a terminal, and otherwise lines.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "nsctl/delete.h"
#include "nsctl/settings.h"

namespace nsctl::cli {

class ProgressDisplay {
 public:
  explicit ProgressDisplay(LogLevel level);

  void Show(const DeleteProgress& progress);
  void Warn(const std::string& message) const;
  void Clear() const { Draw(""); }

 private:
  void Draw(const std::string& bar) const;

  const LogLevel level_;
  // Set if the bar is drawn.
  const std::optional<std::size_t> width_;
  const TimePoint started_at_ = std::chrono::steady_clock::now();
  TimePoint printed_at_;
  // The last line without its time.
  std::string printed_;
  std::string bar_;
};

}  // namespace nsctl::cli
