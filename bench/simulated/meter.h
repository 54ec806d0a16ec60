// Tells a controller's own cost from that of the fake apiserver in the same process.
#pragma once

#include <memory>
#include <utility>

#include "nsctl/connection.h"

namespace nsctl::bench {

// Says whose code this thread runs, for as long as it lives.
class Running {
 public:
  enum class Side { kFake, kOther };

  explicit Running(Side side) : outer_(std::exchange(current, side)) {}
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { current = outer_; }

  static bool IsFake() { return current == Side::kFake; }

 private:
  static inline thread_local Side current = Side::kOther;
  Side outer_;
};

// Wraps `inner`, and adds to `busy` the CPU time spent in its user's callbacks, less the time
// that those spend in Transport::Send.
Connection Metered(Connection inner, std::shared_ptr<Duration> busy);

}  // namespace nsctl::bench
