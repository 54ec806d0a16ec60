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

namespace nsctl::kube {

// One claim to one request.
struct Turn {
  TimePoint work_began;
  // The owner's serial, or zero.
  std::uint64_t owner = 0;
  std::uint64_t ticket = 0;
  Lane lane = Lane::kSmall;

  auto operator<=>(const Turn&) const = default;
};

struct OwnerBounds {
  // Namespaces that write at once in each quick lane; half as many in each other.
  int workers = 0;
  int turns_each = 0;
  // Of those in a quick lane, where one namespace whose writes hang could take every slot.
  int quick_turns_each = std::numeric_limits<int>::max();
};

class TurnQueue {
 public:
  void Claim(const Turn& turn);
  // Withdraws a claim, or ends a turn that was taken.
  void Release(const Turn& turn);

  // The claim that may go next in the lane, if any.
  const Turn* Next(Lane lane, OwnerBounds bounds) const;
  void Take(const Turn& turn);

  int TurnsOf(std::uint64_t owner) const;
  // Whether work that began no later than `time` still waits in the lane.
  bool HasBacklog(Lane lane, TimePoint time, OwnerBounds bounds) const;
  // Claims that could go if the window allowed, counted up to `most`.
  int CountReady(Lane lane, OwnerBounds bounds, int most) const;
  // Namespaces that write or wait to.
  int CountOwners() const { return static_cast<int>(claims_.size()); }
  // The owners that have a turn, and then those that wait in the lane, up to `count`.
  std::vector<std::uint64_t> Upcoming(Lane lane, std::size_t count) const;

 private:
  struct Line {
    std::set<Turn> waiting;
    // Turns in progress, by owner.
    std::map<std::uint64_t, int> working;
  };

  bool IsAtItsBound(const Turn& turn, OwnerBounds bounds) const;

  std::array<Line, kLanes> lines_;
  // Waiting or taken, by owner.
  std::map<std::uint64_t, int> claims_;
};

}  // namespace nsctl::kube
