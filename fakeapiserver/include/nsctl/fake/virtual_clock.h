// A clock whose time moves only when asked, so that an hour's run takes moments.
#pragma once

#include <functional>
#include <memory>

#include "nsctl/connection.h"

namespace nsctl::fake {

// The thread that calls RunFor or RunUntil is the strand. Callbacks run in order
// of deadline, and in order of scheduling among equals, so a run repeats exactly.
// Calendar time starts at 2026-01-01T00:00:00Z. Handles may outlive the clock.
class VirtualClock final : public Clock {
 public:
  VirtualClock();
  VirtualClock(const VirtualClock&) = delete;
  VirtualClock& operator=(const VirtualClock&) = delete;
  ~VirtualClock() override;

  TimePoint Now() const override;
  WallTime WallNow() const override;
  Handle Schedule(Duration delay, std::function<void()> callback) override;
  void Post(std::function<void()> callback) override;

  // Runs everything that falls due within `duration`, and moves time on by it.
  void RunFor(Duration duration);

  // Runs callbacks until `done`, which is asked first and after each of them.
  // Returns false if `limit` passed first.
  bool RunUntil(const std::function<bool()>& done, Duration limit = std::chrono::hours(1));

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace nsctl::fake
