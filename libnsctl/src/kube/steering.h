// Finds how many requests in flight fill the link and leave only a few waiting in the
// apiserver, where they would delay its other clients. As in TCP Vegas, a request's latency
// over the least ever seen tells what share of those in flight was queued.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace nsctl::kube {

// In flight before anything is known of the link.
inline constexpr int kFirstWindow = 16;

// The widest that the window of requests may be, short of overload. Below the first window only
// quick writes are steered. They are what keeps the apiserver's cores busy; reads often just wait
// for its cache, and long requests have their own shares.
inline int Ceiling(int max_in_flight, bool adaptive, int steered = kFirstWindow) {
  return adaptive ? std::min(max_in_flight, std::max(kFirstWindow, steered)) : max_in_flight;
}

class Steering {
 public:
  // Enough to keep an apiserver's cores busy while some requests wait for etcd.
  static constexpr int kQueued = 8;

  struct Sample {
    // Must be a literal. Each has a least latency of its own.
    std::string_view verb;
    Duration latency{};
    // Requests in flight with it, and whether more would have been if allowed.
    int in_flight = 0;
    bool limited = false;
  };

  int size() const { return size_; }

  void Record(const Sample& sample, TimePoint now) {
    if (now >= forget_at_) Forget(now);
    Least& least = least_[sample.verb];
    least.lately = std::min(least.lately, sample.latency);
    const Duration unqueued = std::min(least.lately, least.before);
    round_.push_back({.in_flight = sample.in_flight,
                      .queued_share = 1 - Ratio(unqueued, sample.latency),
                      .limited = sample.limited});
    if (std::ssize(round_) >= std::max(kShortestRound, sample.in_flight)) EndRound();
  }

 private:
  static constexpr int kShortestRound = 12;
  static constexpr Duration kMemory = std::chrono::minutes(1);

  struct Least {
    Duration lately = Duration::max();
    Duration before = Duration::max();
  };

  struct Reading {
    int in_flight = 0;
    double queued_share = 0;
    bool limited = false;
  };

  static double Ratio(Duration part, Duration whole) {
    return part < whole ? std::chrono::duration<double>(part) / whole : 1;
  }

  template <typename T>
  T Quantile(double quantile, T Reading::*field) {
    const auto nth =
        round_.begin() + static_cast<std::ptrdiff_t>(quantile * static_cast<double>(round_.size()));
    std::ranges::nth_element(round_, nth, {}, field);
    return *nth.*field;
  }

  // A queue delays every request. The lower quartile passes over what delays only some: a
  // slow webhook, a cache that must catch up, a new connection's handshake.
  void EndRound() {
    const int in_flight = Quantile(0.5, &Reading::in_flight);
    const double queued = in_flight * Quantile(0.25, &Reading::queued_share);
    const int fitting = in_flight - static_cast<int>(queued) + kQueued;
    if (queued > kQueued) {
      size_ = std::min(size_, std::max(fitting, size_ * 2 / 3));
    } else if (Quantile(0.5, &Reading::limited)) {
      // The queue grows faster than the load.
      const double room = std::sqrt(kQueued / std::max(queued, kQueued / 4.0));
      size_ = std::max({size_, fitting, static_cast<int>(in_flight * room)});
    }
    round_.clear();
  }

  // The route may have become longer. Narrowing drains our own queue, which would
  // otherwise pass for that, and grow by itself each time.
  void Forget(TimePoint now) {
    for (auto& [verb, least] : least_) least = {.before = least.lately};
    if (forget_at_ != TimePoint::min()) size_ = std::max(kQueued / 2, size_ / 2);
    forget_at_ = now + kMemory;
  }

  int size_ = kFirstWindow;
  std::map<std::string_view, Least> least_;
  TimePoint forget_at_ = TimePoint::min();
  std::vector<Reading> round_;
};

}  // namespace nsctl::kube
