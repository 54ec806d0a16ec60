// Decides who may send next, for every request of one connection: by lane, by the age of its work,
// within its namespace's bounds, the window and the rate.
#pragma once

#include <array>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string_view>
#include <vector>

#include "base/callback.h"
#include "kube/limiter.h"
#include "kube/steering.h"
#include "kube/turn_queue.h"
#include "nsctl/config.h"
#include "nsctl/connection.h"

namespace nsctl::kube {

// Lives on the connection's strand, and must outlive the Handles that it returns.
class Admission {
 public:
  struct Limits {
    ClientConfig client;
    OwnerBounds owners{std::numeric_limits<int>::max(), std::numeric_limits<int>::max()};
  };

  using Load = Steering::Load;

  // Made at the first use of any copy of the connection.
  static Admission& Of(const Connection& connection, const Limits& limits);

  Admission(const Limits& limits, TimePoint now);

  // While the Handle lives, nothing is sent beyond these limits, by anyone. Claim only meanwhile.
  Handle Join(std::shared_ptr<Clock> clock, const Limits& limits);

  Owner NewOwner(std::string_view name) { return {++last_owner_, name}; }

  // Runs `granted` when the request may leave, never before returning. The Handle holds its place
  // in line, and then its slot in the window.
  Handle Claim(const Priority& priority, bool is_write, Done<Load> granted);

  // Runs `ready` when a write of this priority would be next, and spends nothing. So work that has
  // yet to build its requests takes little memory while thousands wait.
  Handle AwaitTurn(const Priority& priority, Done<> ready);

  // Steers the window by one reply.
  void Record(const Steering::Sample& sample, bool succeeded, bool throttled, TimePoint sent_at);

  // How many requests may be in flight now; and among them how many quick writes, or bulk ones.
  int window() const { return window_.size(); }
  int MostWrites() const;
  Room RoomForOne() const;
  // Enough namespaces at once to fill the window, within the user's bound.
  int workers() const { return std::min(limits_.owners.workers, std::max(kFirstWindow, window())); }
  bool IsOutOfTokens() const { return tokens_.IsEmpty(clock_->Now()); }

  bool HasInFlight(const Owner& owner) const { return turns_.TurnsOf(owner.serial) > 0; }
  // Whether work that began no later than `time` still waits in the lane.
  bool HasBacklog(Lane lane, TimePoint time) const;
  // The names of the namespaces that are writing, and then of those next in line, up to `count`.
  std::vector<std::string_view> Upcoming(Lane lane, std::size_t count) const;

 private:
  struct Entry {
    std::string_view owner_name;
    bool is_quick_write = false;
    bool is_request = false;
    bool holds_slot = false;
    Done<Load> granted;
  };

  OwnerBounds bounds() const;
  int Ceiling() const;
  Entry& EntryOf(const Turn& turn) { return entries_.at({turn.owner, turn.ticket}); }
  void ApplyLimits();
  Handle Enqueue(const Priority& priority, Entry entry);
  void Leave(const Turn& turn);
  const Turn* NextIn(Lane lane);
  const Turn* Next();
  void PumpAfter(Duration delay);
  void Pump();
  void Grant(Turn turn);

  // Null while nobody has joined, so that the connection's last copy may go on any thread.
  std::shared_ptr<Clock> clock_;
  std::list<Limits> members_;
  // The lowest of theirs.
  Limits limits_;

  TokenBucket tokens_;
  Steering steering_;
  Window window_;
  LaneShares shares_;
  SlowStart slow_start_;
  int quick_writes_ = 0;

  std::uint64_t last_owner_ = 0;
  std::uint64_t last_ticket_ = 0;
  // By owner and ticket.
  std::map<std::pair<std::uint64_t, std::uint64_t>, Entry> entries_;
  TurnQueue turns_;
  std::array<std::set<Turn>, kLanes> unowned_;

  TimePoint pump_at_ = TimePoint::max();
  Handle pump_;
};

}  // namespace nsctl::kube
