#include "policy/turn_queue.h"

#include <algorithm>

#include "base/invariant.h"

namespace nsctl::policy {
namespace {

// Skips the rest of one owner's claims for the same work.
auto AfterOwner(const std::set<Turn>& waiting, const Turn& turn) {
  return waiting.lower_bound({turn.work_began, turn.owner + 1});
}

}  // namespace

Turn TurnQueue::Claim(kube::Lane lane, TimePoint work_began, std::uint64_t owner) {
  return *lines_[IndexOf(lane)].waiting.insert({work_began, owner, next_ticket_++, lane}).first;
}

void TurnQueue::Release(const Turn& turn) {
  Line& line = lines_[IndexOf(turn.lane)];
  if (line.waiting.erase(turn) > 0) return;
  const auto owner = line.working.find(turn.owner);
  NSCTL_INVARIANT(owner != line.working.end());
  if (--owner->second == 0) line.working.erase(owner);
}

std::optional<Turn> TurnQueue::Grant(int workers) {
  for (Line& line : lines_) {
    if (const std::optional<Turn> turn = NextIn(line, workers)) {
      line.waiting.erase(*turn);
      ++line.working[turn->owner];
      return turn;
    }
  }
  return std::nullopt;
}

std::optional<Turn> TurnQueue::NextIn(const Line& line, int workers) const {
  for (auto next = line.waiting.begin(); next != line.waiting.end();
       next = AfterOwner(line.waiting, *next)) {
    if (TurnsOf(next->owner) >= turns_per_owner_) continue;
    const int its_workers = IsQuick(next->lane) ? workers : std::max(1, workers / 2);
    if (line.working.contains(next->owner) || std::ssize(line.working) < its_workers) return *next;
    // Younger work must drain, or this would never get a worker.
    break;
  }
  return std::nullopt;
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

bool TurnQueue::HasBacklog(kube::Lane lane, TimePoint time) const {
  const std::set<Turn>& waiting = lines_[IndexOf(lane)].waiting;
  // One that waits only for its own namespace's turns is behind nobody.
  for (auto next = waiting.begin(); next != waiting.end() && next->work_began <= time;
       next = AfterOwner(waiting, *next)) {
    if (TurnsOf(next->owner) < turns_per_owner_) return true;
  }
  return false;
}

std::vector<std::uint64_t> TurnQueue::Upcoming(kube::Lane lane, std::size_t count) const {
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

}  // namespace nsctl::policy
