// The cost model's two scarce things: seats, and processors.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>

#include "cluster/cluster.h"

namespace nsctl::fake {

class Capacity {
 public:
  explicit Capacity(Cluster& cluster) : cluster_(cluster) {}

  // Calls `decided`, perhaps at once. If it is told true, Leave must follow.
  void Enter(std::function<void(bool seated)> decided);
  void Leave();

  // Calls `done` once a processor has spent `time`; at once if that is zero.
  void Work(Duration time, std::function<void()> done);
  Duration used() const { return used_; }

  // How long a consistent list waits for the collection's cache.
  Duration CacheWait(Collection& collection);

 private:
  struct Waiter {
    std::function<void(bool)> decided;
    Handle patience;
  };

  Cluster& cluster_;
  Duration used_{};
  int seated_ = 0;
  std::map<std::uint64_t, Waiter> queue_;
  std::uint64_t next_ticket_ = 0;
  // When each processor that has been used is free again.
  std::multiset<TimePoint> busy_until_;
};

}  // namespace nsctl::fake
