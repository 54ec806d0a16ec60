// Keeps the user told of what a live run is waiting for.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <utility>

#include "nsctl/connection.h"

namespace nsctl::bench {

class Progress {
 public:
  explicit Progress(std::function<void(const std::string&)> on_note)
      : on_note_(std::move(on_note)) {}

  // Notes a new step at once.
  void Begin(std::string activity) {
    Update(std::move(activity));
    Note();
  }
  // How far the step has come. It is noted only if the step lasts.
  void Update(std::string activity) { activity_ = std::move(activity); }

  // Call it often.
  void NoteIfSilent() {
    constexpr std::chrono::seconds kLongestSilence(5);
    if (std::chrono::steady_clock::now() - noted_at_ > kLongestSilence) Note();
  }

 private:
  void Note() {
    noted_at_ = std::chrono::steady_clock::now();
    on_note_(activity_);
  }

  std::function<void(const std::string&)> on_note_;
  std::string activity_;
  TimePoint noted_at_ = std::chrono::steady_clock::now();
};

}  // namespace nsctl::bench
