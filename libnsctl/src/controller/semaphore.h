// Bounds how many operations run at once, first come, first served.
#pragma once

#include <functional>
#include <list>
#include <memory>

#include "nsctl/connection.h"

namespace nsctl::core {

// Must outlive the Handles that it returns.
class Semaphore {
 public:
  Semaphore(Clock& clock, int permits) : clock_(clock), free_(permits) {}

  // Runs `granted` once there is a permit, never before returning. The Handle
  // holds the place in line, and then the permit.
  Handle Acquire(std::function<void()> granted) {
    auto claim = std::make_shared<Claim>();
    claim->granted = std::move(granted);
    const auto place = line_.insert(line_.end(), claim.get());
    GrantSoon();
    return Handle([this, claim, place] {
      if (claim->granted) {
        line_.erase(place);
      } else {
        ++free_;
        GrantSoon();
      }
    });
  }

  std::size_t waiting() const { return line_.size(); }

 private:
  struct Claim {
    // Empty once it has run.
    std::function<void()> granted;
  };

  void GrantSoon() {
    if (free_ == 0 || line_.empty() || std::exchange(granting_, true)) return;
    timer_ = clock_.Schedule(Duration::zero(), [this] {
      while (free_ > 0 && !line_.empty()) {
        --free_;
        Claim* const claim = line_.front();
        line_.pop_front();
        std::exchange(claim->granted, nullptr)();
      }
      granting_ = false;
    });
  }

  Clock& clock_;
  int free_;
  bool granting_ = false;
  std::list<Claim*> line_;
  Handle timer_;
};

}  // namespace nsctl::core
