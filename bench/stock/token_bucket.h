// A rate limit that tells each taker how long to wait.
#pragma once

#include <algorithm>

#include "common/statistics.h"

namespace nsctl::bench {

class TokenBucket {
 public:
  TokenBucket(double per_second, int size) : token_(FromSeconds(1 / per_second)), size_(size) {}

  Duration Take(TimePoint now) {
    full_at_ = std::max(full_at_, now) + token_;
    return std::max(Duration::zero(), full_at_ - now - size_ * token_);
  }

 private:
  Duration token_;
  int size_;
  TimePoint full_at_ = TimePoint::min();
};

}  // namespace nsctl::bench
