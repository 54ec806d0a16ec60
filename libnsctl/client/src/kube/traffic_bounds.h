// The bounds on traffic: how many requests a second, how many at once, and from which lane.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <chrono>
#include <numeric>
#include <optional>

#include "base/idle_expiry.h"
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

// The bound on requests in flight. Its ceiling comes from the ConcurrencyLimit, and overload
// narrows it further. A round is as many replies as the window allows in flight.
//
// The window halves at a 429, down to one request, and after a round of mostly slow replies. It
// grows by one after any other round, but stays below a size that was refused for kRest.
class Window {
 public:
  enum class Signal { kFine, kSlow, kThrottled };

  explicit Window(int ceiling) : ceiling_(ceiling), size_(ceiling) {}

  int size() const { return size_; }
  // The earliest that the next request should leave.
  TimePoint ready_at() const { return size_ == 1 ? replied_at_ + pause_ : TimePoint::min(); }

  // A window that overload has not narrowed follows the ceiling at once.
  void SetCeiling(int ceiling) {
    size_ = size_ == ceiling_ ? ceiling : std::min(size_, ceiling);
    ceiling_ = ceiling;
  }

  void Record(Signal signal, TimePoint sent_at, TimePoint now) {
    if (signal == Signal::kThrottled) {
      // Requests that were sent before the last halving say nothing about the new size.
      if (sent_at < halved_at_) return;
      // The server frees a seat a moment after it replies, so even one request at a time can be
      // early.
      if (size_ == 1) pause_ = std::clamp(2 * pause_, kShortestPause, kLongestPause);
      refused_size_ = size_;
      halved_at_ = now;
      return Resize(std::max(1, size_ / 2));
    }
    pause_ -= pause_ / 64;
    replied_at_ = now;
    slow_ += signal == Signal::kSlow ? 1 : 0;
    if (++replies_ < size_) return;
    // One slow webhook is no sign of overload, so slowness takes a majority. It may
    // also be the link, where a single request would crawl.
    if (2 * slow_ > replies_) return Resize(std::max(std::min(size_, 2), size_ / 2));
    const bool rests = now < halved_at_ + kRest && size_ + 1 >= refused_size_;
    Resize(std::min(ceiling_, size_ + (rests ? 0 : 1)));
  }

 private:
  // The wait before a window size that got a 429 is tried again. A server with few seats would
  // otherwise refuse one request in every few.
  static constexpr Duration kRest = std::chrono::seconds(3);
  static constexpr Duration kShortestPause = std::chrono::milliseconds(2);
  static constexpr Duration kLongestPause = std::chrono::milliseconds(50);

  void Resize(int size) {
    size_ = size;
    replies_ = slow_ = 0;
  }

  int ceiling_;
  int size_;
  int replies_ = 0;
  int slow_ = 0;
  TimePoint halved_at_ = TimePoint::min();
  int refused_size_ = 0;

  Duration pause_{};
  TimePoint replied_at_;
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

// Every further request in flight needs a connection, and a TLS handshake costs more than several
// requests. So a cold client starts narrow, and widens only while requests keep queueing: a small
// job is done before that.
class SlowStart {
 public:
  int limit() const { return limit_; }

  void RecordSend(TimePoint now) {
    if (now > cold_at_) *this = {};
    cold_at_ = now + kIdleExpiry;
  }

  // Call it while requests wait on this limit. Returns zero if the limit has just doubled, and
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
