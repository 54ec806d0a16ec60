// Decides when each request of one connection may leave: by the rate, by the window of requests in
// flight, and by each lane's share of both.
#pragma once

#include <array>
#include <list>
#include <map>
#include <memory>
#include <set>

#include "base/callback.h"
#include "kube/concurrency_limit.h"
#include "kube/lane.h"
#include "kube/traffic_bounds.h"
#include "nsctl/client_config.h"
#include "nsctl/connection.h"

namespace nsctl::kube {

// Lives on the connection's strand, and must outlive the Handles that it returns.
class RateLimiter {
 public:
  using Load = ConcurrencyLimit::Load;

  // Made at the first use of any copy of the connection.
  static RateLimiter& Of(const Connection& connection, const ClientConfig& limits);
  RateLimiter(const ClientConfig& limits, TimePoint now);

  // While the Handle lives, nobody sends beyond these limits. Call Acquire and AwaitSlot only while
  // it lives.
  Handle Join(std::shared_ptr<Clock> clock, const ClientConfig& limits);

  // Runs `granted` when the request may leave, never before returning. The Handle keeps its place
  // in line, and then its slot in the window.
  Handle Acquire(const Priority& priority, bool is_write, Done<Load> granted);
  // Runs `ready` when a write of this priority would be next, and spends nothing. So work that has
  // yet to build its requests takes little memory while thousands wait.
  Handle AwaitSlot(const Priority& priority, Done<> ready);

  // Adapts the window to one reply.
  void Record(const ConcurrencyLimit::Sample& sample, bool succeeded, bool throttled,
              TimePoint sent_at);

  // How many requests may be in flight now; and among them how many quick writes, or bulk ones.
  int window() const { return window_.size(); }
  int MostWrites() const;
  // The lowest limits among the clients that have joined.
  const ClientConfig& limits() const { return limits_; }
  Duration round_trip() const { return concurrency_.round_trip(); }
  bool IsOutOfTokens() const { return tokens_.IsEmpty(clock_->Now()); }
  // Whether a request with no QueueKey, of work that began no later than `time`, still waits.
  bool HasBacklog(Lane lane, TimePoint time) const;

 private:
  struct Entry {
    RequestQueue* queue = nullptr;
    bool is_quick_write = false;
    bool is_request = false;
    bool has_slot = false;
    Done<Load> granted;
  };

  int Ceiling() const;
  Entry& EntryOf(const Ticket& ticket) { return entries_.at(ticket.serial); }
  void ApplyLimits();
  Handle Enqueue(const Priority& priority, Entry entry);
  void Leave(const Ticket& ticket);
  const Ticket* NextIn(Lane lane);
  const Ticket* Next();
  void PumpAfter(Duration delay);
  void Pump();
  void Grant(Ticket ticket);

  // Null while nobody has joined, so that the connection's last copy may go on any thread.
  std::shared_ptr<Clock> clock_;
  std::list<ClientConfig> members_;
  ClientConfig limits_;
  TokenBucket tokens_;
  ConcurrencyLimit concurrency_;
  Window window_;
  LaneShares shares_;
  SlowStart slow_start_;
  int quick_writes_ = 0;
  std::uint64_t last_serial_ = 0;
  // By the ticket's serial.
  std::map<std::uint64_t, Entry> entries_;
  // How many entries each has.
  std::map<RequestQueue*, int> queues_;
  std::array<std::set<Ticket>, kLanes> keyless_;
  TimePoint pump_at_ = TimePoint::max();
  Handle pump_;
};

}  // namespace nsctl::kube
