#include "kube/turn_queue.h"

#include <algorithm>

#include "base/invariant.h"

namespace nsctl::kube {
namespace {

// Skips the rest of one owner's claims for the same work.
auto AfterOwner(const std::set<Turn>& waiting, const Turn& turn) {
  return waiting.lower_bound({turn.work_began, turn.owner + 1});
}

int WorkersOf(Lane lane, OwnerBounds bounds) {
  return IsQuick(lane) ? bounds.workers : std::max(1, bounds.workers / 2);
}

}  // namespace

void TurnQueue::Claim(const Turn& turn) {
  lines_[IndexOf(turn.lane)].waiting.insert(turn);
  ++claims_[turn.owner];
}

void TurnQueue::Release(const Turn& turn) {
  if (--claims_.at(turn.owner) == 0) claims_.erase(turn.owner);
  Line& line = lines_[IndexOf(turn.lane)];
  if (line.waiting.erase(turn) > 0) return;
  const auto owner = line.working.find(turn.owner);
  NSCTL_INVARIANT(owner != line.working.end());
  if (--owner->second == 0) line.working.erase(owner);
}

bool TurnQueue::IsAtItsBound(const Turn& turn, OwnerBounds bounds) const {
  const auto& working = lines_[IndexOf(turn.lane)].working;
  const auto own = working.find(turn.owner);
  return TurnsOf(turn.owner) >= bounds.turns_each ||
         (IsQuick(turn.lane) && own != working.end() && own->second >= bounds.quick_turns_each);
}

const Turn* TurnQueue::Next(Lane lane, OwnerBounds bounds) const {
  const Line& line = lines_[IndexOf(lane)];
  for (auto next = line.waiting.begin(); next != line.waiting.end();
       next = AfterOwner(line.waiting, *next)) {
    if (IsAtItsBound(*next, bounds)) continue;
    // Otherwise younger work must drain, or this would never get a worker.
    const bool has_worker =
        line.working.contains(next->owner) || std::ssize(line.working) < WorkersOf(lane, bounds);
    return has_worker ? &*next : nullptr;
  }
  return nullptr;
}

void TurnQueue::Take(const Turn& turn) {
  Line& line = lines_[IndexOf(turn.lane)];
  ++line.working[turn.owner];
  line.waiting.erase(turn);
}

int TurnQueue::TurnsOf(std::uint64_t owner) const {
  int turns = 0;
  for (const Line& line : lines_) {
    if (const auto found = line.working.find(owner); found != line.working.end()) {
      turns += found->second;
    }
  }
  return turns;
}

bool TurnQueue::HasBacklog(Lane lane, TimePoint time, OwnerBounds bounds) const {
  const std::set<Turn>& waiting = lines_[IndexOf(lane)].waiting;
  // One that waits only for its own namespace's turns is behind nobody.
  for (auto next = waiting.begin(); next != waiting.end() && next->work_began <= time;
       next = AfterOwner(waiting, *next)) {
    if (!IsAtItsBound(*next, bounds)) return true;
  }
  return false;
}

int TurnQueue::CountReady(Lane lane, OwnerBounds bounds, int most) const {
  const Line& line = lines_[IndexOf(lane)];
  int ready = 0;
  auto workers = std::ssize(line.working);
  for (auto next = line.waiting.begin(); next != line.waiting.end() && ready < most;) {
    if (!line.working.contains(next->owner) && ++workers > WorkersOf(lane, bounds)) break;
    const auto end = AfterOwner(line.waiting, *next);
    for (int turns = TurnsOf(next->owner); next != end && turns < bounds.turns_each; ++turns) {
      ++next;
      ++ready;
    }
    next = end;
  }
  return std::min(ready, most);
}

std::vector<std::uint64_t> TurnQueue::Upcoming(Lane lane, std::size_t count) const {
  std::vector<std::uint64_t> owners;
  std::set<std::uint64_t> named;
  const auto add = [&](std::uint64_t owner) {
    if (owners.size() < count && named.insert(owner).second) owners.push_back(owner);
  };
  for (const Line& line : lines_) {
    for (const auto& [owner, turns] : line.working) add(owner);
  }
  const std::set<Turn>& waiting = lines_[IndexOf(lane)].waiting;
  for (auto next = waiting.begin(); next != waiting.end() && owners.size() < count;
       next = AfterOwner(waiting, *next)) {
    add(next->owner);
  }
  return owners;
}

}  // namespace nsctl::kube
