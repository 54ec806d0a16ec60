// Decides when each request of one connection may leave: by the rate, by the window of requests in
// flight, and by each lane's share of both. The deletes of each type have a window too, since a
// webhook of that type can have a queue while the apiserver has none.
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

#include <string>

#include "base/callback.h"
#include "kube/lane.h"
#include "kube/traffic_bounds.h"
#include "kube/window.h"
#include "nsctl/client_config.h"
#include "nsctl/connection.h"

namespace nsctl::kube {

// Lives on the connection's strand, and must outlive the Handles that it returns.
class RateLimiter {
 public:
  // A real apiserver works in batches, so with less of a queue it gets less done. With more, other
  // clients wait several times as long as under the stock controller.
  static constexpr Window::Terms kServerTerms{.aim = std::chrono::milliseconds(12)};
  // A type's window is seldom what binds, so it soon gets out of the way. Its first size is under a
  // second's work for a webhook that serves 40 requests a second.
  static constexpr Window::Terms kTypeTerms{
      .aim = std::chrono::milliseconds(100), .first_size = 24, .most_gain = 8};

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
  // in line, and then its slot in the window. `type` is what it deletes, if anything.
  Handle Acquire(Sender& sender, Priority priority, const std::string& type, Done<> granted);
  // Runs `ready` when a write of this priority would be next, and spends nothing. So work that has
  // yet to build its requests takes little memory while thousands wait.
  Handle AwaitSlot(const Priority& priority, Done<> ready);

  // Adapts the windows to one reply.
  void Record(const std::string& type, Window::Sample sample);

  // How many requests may be in flight now.
  int window() const {
    return limits_.adaptive_concurrency ? window_.size() : limits_.max_in_flight;
  }
  // Those of the whole connection.
  const ClientConfig& limits() const { return limits_; }
  Duration round_trip() const { return window_.round_trip(); }
  bool IsOutOfTokens() const { return tokens_.IsEmpty(clock_->Now()); }
  // Whether a request with no QueueKey, of work that began no later than `time`, still waits.
  bool HasBacklog(Lane lane, TimePoint time) const;

 private:
  struct TypeLoad {
    Window window;
    // Each lane may fill the window, so that deletes that hang in one keep none from another.
    std::array<int, kLanes> slots{};
  };

  struct Entry {
    Sender* sender = nullptr;
    RequestQueue* queue = nullptr;
    TypeLoad* type = nullptr;
    bool is_request = false;
    bool has_slot = false;
    Done<> granted;
  };

  bool HasController() const { return controllers_.members_ > 0; }
  Duration TimeToOwnToken(const Sender& sender, TimePoint now) const;
  bool IsWithinOwnLimits(const Sender& sender, Lane lane, TimePoint now) const;
  TypeLoad* LoadOf(const std::string& type);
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
  Window window_;
  std::map<std::string, TypeLoad> types_;

  // At the last look, a lane was waiting for a type's window.
  bool type_is_full_ = false;
  LaneShares shares_;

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
