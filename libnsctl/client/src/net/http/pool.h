// Bounds the requests in flight, and keeps their connections for the next ones.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>

#include "base/idle_expiry.h"
#include "net/http/stream.h"
#include "nsctl/connection.h"

namespace nsctl::http {

// A request dials only while it holds a slot and nothing is idle, so the slots
// bound the connections too. Idle ones expire when the pool is next used: a
// timer would keep the host's io_context running.
class Pool {
 public:
  using Ticket = std::list<std::function<void()>>::iterator;

  explicit Pool(int slots) : free_slots_(slots) {}

  // Fails if no slot is free, or others wait for one.
  bool TryAcquire();
  // `granted` runs inside a later Dispatch, content a slot, unless it is withdrawn.
  Ticket Wait(std::function<void()> granted);
  void Withdraw(Ticket ticket) { waiting_.erase(ticket); }
  void Release() { ++free_slots_; }
  void Dispatch();

  // The most recently used connection that is still good, or null.
  std::shared_ptr<Stream> TakeIdle(TimePoint now);
  void KeepIdle(std::shared_ptr<Stream> stream, TimePoint now);
  void DropIdle() { idle_.clear(); }

 private:
  struct Idle {
    std::shared_ptr<Stream> stream;
    TimePoint since;
  };

  int free_slots_;
  std::list<std::function<void()>> waiting_;
  // Oldest first.
  std::deque<Idle> idle_;
};

}  // namespace nsctl::http
