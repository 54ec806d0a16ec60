// The lines of namespaces' writes. In each lane the oldest work goes first, but only so many
// namespaces write at once, and each only so much.
#pragma once

#include <array>
#include <compare>
#include <limits>
#include <map>
#include <set>
#include <vector>

#include "kube/lane.h"

namespace nsctl::policy {

using kube::Lane;
using kube::Ticket;

struct WorkerLimits {
  // Namespaces that write at once in each quick lane; half as many in each other.
  int workers = 0;
  int writes_each = 0;
  // The same bound for a quick lane, where one namespace whose writes hang could otherwise take
  // every slot.
  int quick_writes_each = std::numeric_limits<int>::max();
};

class TicketQueue {
 public:
  void Add(const Ticket& ticket);
  // Withdraws it, or ends it if it has started.
  void Remove(const Ticket& ticket);

  // The ticket that may go next in the lane, if any.
  const Ticket* Next(Lane lane, WorkerLimits bounds) const;
  void Start(const Ticket& ticket);

  int WritesOf(std::uint64_t key) const;
  // Whether work that began no later than `time` still waits in the lane.
  bool HasBacklog(Lane lane, TimePoint time, WorkerLimits bounds) const;
  // Namespaces that write or wait to.
  int CountKeys() const { return static_cast<int>(tickets_.size()); }
  // The keys that are writing, and then those that wait in the lane, up to `count`.
  std::vector<std::uint64_t> Upcoming(Lane lane, std::size_t count) const;

 private:
  struct Line {
    std::set<Ticket> waiting;
    // Writes in flight, by key.
    std::map<std::uint64_t, int> working;
  };

  bool IsAtItsBound(const Ticket& ticket, WorkerLimits bounds) const;

  std::array<Line, kube::kLanes> lines_;
  // Waiting or started, by key.
  std::map<std::uint64_t, int> tickets_;
};

}  // namespace nsctl::policy
