// How far a command has come, on standard error: a bar on a terminal, and otherwise lines.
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

  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() { Clear(); }

  void Show(const DeleteProgress& progress);
  // For the next Show. Only the bar has them, since they would fill a log.
  void SetObjects(std::int64_t gone, std::int64_t left);
  // `options`, with a call's progress shown here.
  InspectOptions Follow(InspectOptions options);
  void Warn(const std::string& message);
  void Clear();

 private:
  void Update(std::size_t done, std::size_t total, const char* state, const std::string& awaited);
  void Draw(const std::string& bar) const;

  const LogLevel level_;
  // Set if the bar is drawn.
  const std::optional<std::size_t> width_;
  const TimePoint started_at_ = std::chrono::steady_clock::now();
  TimePoint counted_at_ = started_at_;
  std::size_t objects_gone_ = 0;
  std::size_t objects_left_ = 0;
  // The last line without its time.
  std::string printed_;
  std::string bar_;
};

}  // namespace nsctl::cli
