// The bounds on traffic besides the Window: how many requests a second, and from which lane.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <chrono>
#include <numeric>
#include <optional>

#include "kube/lane.h"

namespace nsctl::kube {

class TokenBucket {
 public:
  TokenBucket(double rate, int burst, TimePoint now)
      : rate_(rate), burst_(burst), tokens_(burst), filled_at_(now) {}

  // Takes a token and returns zero, or returns how long until there is one.
  Duration Take(TimePoint now) {
    tokens_ = TokensAt(now);
    filled_at_ = now;
    const Duration wait = TimeToToken(now);
    if (wait == Duration::zero()) tokens_ -= 1;
    return wait;
  }

  Duration TimeToToken(TimePoint now) const {
    const double missing = std::max(0.0, 1 - TokensAt(now));
    return std::chrono::ceil<Duration>(Seconds(std::min(missing / rate_, 3600.0)));
  }

  void SetRate(double rate, int burst, TimePoint now) {
    tokens_ = std::min<double>(burst, TokensAt(now));
    filled_at_ = now;
    rate_ = rate;
    burst_ = burst;
  }

  bool IsEmpty(TimePoint now) const { return TokensAt(now) < 1; }

 private:
  using Seconds = std::chrono::duration<double>;

  double TokensAt(TimePoint now) const {
    return std::min(burst_, tokens_ + rate_ * Seconds(now - filled_at_).count());
  }

  double rate_;
  double burst_;
  double tokens_;
  TimePoint filled_at_;
};

// Shares the tokens and the window between the lanes. They send in the order of kRota, and an idle
// lane's share passes to the others. The bulk, stalled and retry lanes together leave a quarter of
// the window free.
//
// So, urgent requests aside, a lane's next request waits for a free slot and for at most 7 sends of
// other lanes, or 31 while the ahead lane has work. The host's lane waits for at most one, and
// doubles those counts while it has work. A slot always comes free, because every request gives up
// its own at the latest 5 s after `request_timeout`.
class LaneShares {
 public:
  // Which of the lanes that are `waiting` may send now.
  std::optional<Lane> Next(std::bitset<kLanes> waiting, int window) const {
    if (waiting[IndexOf(Lane::kUrgent)]) return Lane::kUrgent;
    const bool host = waiting[IndexOf(Lane::kHost)] && HasSlot(Lane::kHost, window);
    if (host && !host_sent_last_) return Lane::kHost;
    const bool ahead = waiting[IndexOf(Lane::kAhead)] && HasSlot(Lane::kAhead, window);
    if (ahead && sends_ahead_ < kMostSendsAhead) return Lane::kAhead;
    for (std::size_t step = 0; step < kRota.size(); ++step) {
      const Lane lane = kRota[(turn_ + step) % kRota.size()];
      if (waiting[IndexOf(lane)] && HasSlot(lane, window)) return lane;
    }
    if (ahead) return Lane::kAhead;
    return host ? std::optional(Lane::kHost) : std::nullopt;
  }

  void TakeSlot(Lane lane) {
    if (lane == Lane::kUrgent) return;
    ++slots_[IndexOf(lane)];
    host_sent_last_ = lane == Lane::kHost;
    if (host_sent_last_) return;
    sends_ahead_ = lane == Lane::kAhead ? std::min(sends_ahead_ + 1, kMostSendsAhead) : 0;
    if (lane == Lane::kAhead) return;
    while (kRota[turn_++ % kRota.size()] != lane) {
    }
  }

  void FreeSlot(Lane lane) {
    if (lane != Lane::kUrgent) --slots_[IndexOf(lane)];
  }

  int slots(Lane lane) const { return slots_[IndexOf(lane)]; }
  int slots() const { return std::reduce(slots_.begin(), slots_.end()); }

 private:
  // How many sends the ahead lane gets for each send from the rota.
  static constexpr int kMostSendsAhead = 3;
  static constexpr std::array kRota = {Lane::kSmall, Lane::kBulk,  Lane::kSmall, Lane::kStalled,
                                       Lane::kSmall, Lane::kRetry, Lane::kSmall, Lane::kSmall};

  // A slot cannot be taken back, so the lanes whose requests may be long leave some free.
  bool HasSlot(Lane lane, int window) const {
    if (slots() >= window) return false;
    const int three_quarters = std::max(1, window * 3 / 4);
    // Nothing is known of a host's requests, which may all wait for a slow webhook.
    if (lane == Lane::kHost) return slots(lane) < three_quarters;
    if (IsQuick(lane)) return true;
    const int quarters = lane == Lane::kBulk ? 3 : lane == Lane::kRetry ? 2 : 1;
    return slots(lane) < std::max(1, window * quarters / 4) &&
           slots(Lane::kBulk) + slots(Lane::kStalled) + slots(Lane::kRetry) < three_quarters;
  }

  std::array<int, kLanes> slots_{};
  std::size_t turn_ = 0;
  int sends_ahead_ = 0;
  bool host_sent_last_ = false;
};

}  // namespace nsctl::kube
