// Decides when each request of one connection may leave: by the rate, by the window of requests in
// flight, and by each lane's share of both.
//
// The lowest limits among the controllers bound the whole connection. With no controller, the
// highest among the calls do. A call's own limits bound that call alone.
#pragma once

#include <array>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <vector>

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

  // One call, or all the controllers together.
  class Sender {
   public:
    Sender(const ClientConfig& limits, TimePoint now)
        : limits_(limits), tokens_(limits.qps, limits.burst, now) {}

   private:
    friend class RateLimiter;

    // These two bound only a call.
    ClientConfig limits_;
    TokenBucket tokens_;
    int members_ = 0;
    int waiting_ = 0;
    int slots_ = 0;
    std::uint64_t last_turn_ = 0;
    std::array<std::set<Ticket>, kLanes> keyless_;
  };

  // What Connection::shared_limits points to.
  struct Access {
    std::shared_ptr<RateLimiter> limiter;
    std::shared_ptr<Sender> sender;
  };

  // Made at the first use of any copy of the connection.
  static const Access& Of(const Connection& connection, const ClientConfig& limits);
  // A copy whose clients together are one call with these limits, even one that runs an engine.
  static Connection ForOneCall(Connection connection, const ClientConfig& limits);
  RateLimiter(const ClientConfig& limits, TimePoint now);

  // These limits count while the Handle lives. Call Acquire and AwaitSlot only while it does.
  Handle Join(std::shared_ptr<Clock> clock, Sender& sender, const ClientConfig& limits);

  // Runs `granted` when the request may leave, never before returning. The Handle keeps its place
  // in line, and then its slot in the window.
  Handle Acquire(Sender& sender, Priority priority, bool is_write, Done<Load> granted);
  // Runs `ready` when a write of this priority would be next, and spends nothing. So work that has
  // yet to build its requests takes little memory while thousands wait.
  Handle AwaitSlot(const Priority& priority, Done<> ready);

  // Adapts the window to one reply.
  void Record(const ConcurrencyLimit::Sample& sample, bool succeeded, bool throttled,
              TimePoint sent_at);

  // How many requests may be in flight now; and among them how many quick writes, or bulk ones.
  int window() const { return window_.size(); }
  int MostWrites() const;
  // Those of the whole connection.
  const ClientConfig& limits() const { return limits_; }
  Duration round_trip() const { return concurrency_.round_trip(); }
  bool IsOutOfTokens() const { return tokens_.IsEmpty(clock_->Now()); }
  // Whether a request with no QueueKey, of work that began no later than `time`, still waits.
  bool HasBacklog(Lane lane, TimePoint time) const;

 private:
  struct Entry {
    Sender* sender = nullptr;
    RequestQueue* queue = nullptr;
    bool is_quick_write = false;
    bool is_request = false;
    bool has_slot = false;
    Done<Load> granted;
  };

  bool HasController() const { return controllers_.members_ > 0; }
  Duration TimeToOwnToken(const Sender& sender, TimePoint now) const;
  bool IsWithinOwnLimits(const Sender& sender, Lane lane, TimePoint now) const;
  int Ceiling() const;
  Entry& EntryOf(const Ticket& ticket) { return entries_.at(ticket.serial); }
  void ApplyLimits();
  Handle Enqueue(const Priority& priority, Entry entry);
  void Leave(const Ticket& ticket);
  const Ticket* NextIn(Lane lane, TimePoint now);
  const Ticket* Next(TimePoint now);
  void PumpAfter(Duration delay);
  void Pump();
  void Grant(Ticket ticket, TimePoint now);

  // Null while nobody has joined, so that the connection's last copy may go on any thread.
  std::shared_ptr<Clock> clock_;
  std::list<std::pair<const Sender*, ClientConfig>> members_;
  Sender controllers_;
  // And each call that has a member.
  std::vector<Sender*> senders_{&controllers_};
  ClientConfig limits_;
  TokenBucket tokens_;
  ConcurrencyLimit concurrency_;
  Window window_;
  LaneShares shares_;
  SlowStart slow_start_;
  int quick_writes_ = 0;
  std::uint64_t last_serial_ = 0;
  std::uint64_t last_turn_ = 0;
  // By the ticket's serial.
  std::map<std::uint64_t, Entry> entries_;
  // How many entries each has.
  std::map<RequestQueue*, int> queues_;
  TimePoint pump_at_ = TimePoint::max();
  Handle pump_;
};

}  // namespace nsctl::kube
