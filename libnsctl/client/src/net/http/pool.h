// Keeps connections for the next requests, and gives back those that are not needed.
//
// A request dials only while it holds a slot and nothing is idle, so there are no more connections
// than requests in flight, which the RateLimiter bounds. Requests wait here only under
// `max_connections`, or after a gateway has shown that it has no room for more.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "net/http/stream.h"
#include "nsctl/connection.h"

namespace nsctl::http {

class Pool {
 public:
  using Ticket = std::list<std::function<void()>>::iterator;

  // So many idle connections are kept for kIdleExpiry, which is under the 60 seconds of common load
  // balancers, and the apiserver's 90. The rest outlast only a hold.
  static constexpr std::size_t kSpares = 2;
  static constexpr Duration kIdleExpiry = std::chrono::seconds(50);
  static constexpr Duration kSurplusExpiry = std::chrono::seconds(8);
  // How long a refused dial lowers the bound.
  static constexpr Duration kCapLife = std::chrono::seconds(20);

  explicit Pool(int most) : most_(most), cap_(most) {}

  // Fails if no slot is free, or others wait for one.
  bool TryAcquire();
  // Takes a slot even if none is free.
  void Seize() { ++held_; }
  // `granted` runs inside a later Dispatch, with a slot, unless it is withdrawn.
  Ticket Wait(std::function<void()> granted);
  void Withdraw(Ticket ticket) { waiting_.erase(ticket); }
  void Release() { --held_; }
  void Dispatch();

  // A dial was refused, or too slow, and its slot has been released. Leaves a quarter of the
  // connections that were allowed to other clients.
  void OnNoRoom(TimePoint now);
  void LiftCap() { cap_ = most_; }

  // The most recently used connection that is still good, or null.
  std::shared_ptr<Stream> TakeIdle(TimePoint now);
  void KeepIdle(std::shared_ptr<Stream> stream, TimePoint now);
  bool HasIdle() const { return !idle_.empty(); }
  void DropIdle() { idle_.clear(); }

  // When the next idle connection is due to be closed, if there is one.
  std::optional<TimePoint> NextExpiry() const;
  void Expire(TimePoint now);

 private:
  struct Idle {
    std::shared_ptr<Stream> stream;
    TimePoint since;
  };

  int open() const { return held_ + static_cast<int>(idle_.size()); }

  int most_;
  int cap_;
  TimePoint capped_at_;
  TimePoint cap_ends_;
  int held_ = 0;
  std::list<std::function<void()>> waiting_;
  // Oldest first.
  std::deque<Idle> idle_;
};

}  // namespace nsctl::http
