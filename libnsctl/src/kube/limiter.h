// The bounds on traffic: how many requests a second, and how many at once.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "base/idle_expiry.h"
#include "nsctl/connection.h"

namespace nsctl::kube {

class TokenBucket {
 public:
  TokenBucket(double rate, int burst, TimePoint now)
      : rate_(rate), burst_(burst), tokens_(burst), filled_at_(now) {}

  // Takes a token and returns zero, provided that this leaves `reserve` (a share
  // of the burst) in the bucket. Otherwise returns how long until it would.
  Duration Take(TimePoint now, double reserve = 0) {
    using Seconds = std::chrono::duration<double>;
    tokens_ = std::min(burst_, tokens_ + rate_ * Seconds(now - filled_at_).count());
    filled_at_ = now;
    const double missing = 1 + reserve * (burst_ - 1) - tokens_;
    if (missing > 0) return std::chrono::ceil<Duration>(Seconds(std::min(missing / rate_, 3600.0)));
    tokens_ -= 1;
    return Duration::zero();
  }

 private:
  double rate_;
  double burst_;
  double tokens_;
  TimePoint filled_at_;
};

// Additive increase, multiplicative decrease, decided once a round: as many
// replies as the limit allows in flight.
class AdaptiveLimit {
 public:
  enum class Signal { kFine, kSlow, kThrottled };

  explicit AdaptiveLimit(int ceiling) : ceiling_(ceiling), limit_(ceiling) {}

  int limit() const { return limit_; }

  void Record(Signal signal) {
    ++replies_;
    slow_ += signal == Signal::kSlow ? 1 : 0;
    throttled_ = throttled_ || signal == Signal::kThrottled;
    if (replies_ < limit_) return;
    // One slow webhook is no sign of overload, so slowness takes a majority.
    const bool overloaded = throttled_ || 2 * slow_ > replies_;
    limit_ = std::min(ceiling_, overloaded ? std::max(kFloor, limit_ / 2) : limit_ + 1);
    replies_ = slow_ = 0;
    throttled_ = false;
  }

 private:
  // Leaves the background lane one slot that is not the only one.
  static constexpr int kFloor = 2;

  int ceiling_;
  int limit_;
  int replies_ = 0;
  int slow_ = 0;
  bool throttled_ = false;
};

// Every further request in flight needs a connection, and a TLS handshake costs
// more than several requests. So a cold client starts narrow, and widens only
// while requests keep queueing: a lone namespace is done before that.
class SlowStart {
 public:
  int limit() const { return limit_; }

  void RecordSend(TimePoint now) {
    if (now > cold_at_) *this = {};
    cold_at_ = now + kIdleExpiry;
  }

  // Requests wait on this limit. Returns zero if it has just doubled, and
  // otherwise how long until it would.
  Duration Press(TimePoint now) {
    if (!pressed_since_) pressed_since_ = now;
    if (now < *pressed_since_ + kPatience) return *pressed_since_ + kPatience - now;
    limit_ *= 2;
    pressed_since_ = now;
    return Duration::zero();
  }

  void Relax() { pressed_since_.reset(); }

 private:
  static constexpr Duration kPatience = std::chrono::milliseconds(100);

  int limit_ = 8;
  TimePoint cold_at_ = TimePoint::max();
  std::optional<TimePoint> pressed_since_;
};

}  // namespace nsctl::kube
