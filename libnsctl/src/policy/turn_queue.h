// Decides which namespace may make its next write. Each lane has workers of its own, so
// none waits for another's; within a lane the oldest work goes first.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "kube/lane.h"

namespace nsctl::policy {

// One namespace's claim to one request.
struct Turn {
  TimePoint work_began;
  // The namespace's serial number.
  std::uint64_t owner = 0;
  std::uint64_t ticket = 0;
  kube::Lane lane = kube::Lane::kSmall;

  auto operator<=>(const Turn&) const = default;
};

class TurnQueue {
 public:
  explicit TurnQueue(int turns_per_owner) : turns_per_owner_(turns_per_owner) {}

  Turn Claim(kube::Lane lane, TimePoint work_began, std::uint64_t owner);
  // Withdraws a claim, or ends a turn that was granted.
  void Release(const Turn& turn);
  // Grants the next claim, if any can be. `workers` namespaces write at once in each
  // quick lane, and half as many in each other.
  std::optional<Turn> Grant(int workers);

  bool HasTurn(std::uint64_t owner) const { return TurnsOf(owner) > 0; }

  // Whether work that began no later than `time` still waits in the lane.
  bool HasBacklog(kube::Lane lane, TimePoint time) const;
  // The owners that have a turn, and then those that wait in the lane, up to `count`.
  std::vector<std::uint64_t> Upcoming(kube::Lane lane, std::size_t count) const;

 private:
  struct Line {
    std::set<Turn> waiting;
    // Turns in progress, by owner.
    std::map<std::uint64_t, int> working;
  };

  std::optional<Turn> NextIn(const Line& line, int workers) const;
  int TurnsOf(std::uint64_t owner) const;

  int turns_per_owner_;
  std::uint64_t next_ticket_ = 0;
  std::array<Line, kube::kLanes> lines_;
};

}  // namespace nsctl::policy
