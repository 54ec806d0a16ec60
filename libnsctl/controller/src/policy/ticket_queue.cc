#include "policy/ticket_queue.h"

#include <algorithm>

#include "base/invariant.h"

namespace nsctl::policy {
namespace {

// Skips the rest of one key's tickets for the same work.
auto AfterKey(const std::set<Ticket>& waiting, const Ticket& ticket) {
  return waiting.lower_bound({ticket.work_began, ticket.key + 1});
}

int WorkersOf(Lane lane, WorkerLimits bounds) {
  return IsQuick(lane) ? bounds.workers : std::max(1, bounds.workers / 2);
}

}  // namespace

void TicketQueue::Add(const Ticket& ticket) {
  lines_[IndexOf(ticket.lane)].waiting.insert(ticket);
  ++tickets_[ticket.key];
}

void TicketQueue::Remove(const Ticket& ticket) {
  if (--tickets_.at(ticket.key) == 0) tickets_.erase(ticket.key);
  Line& line = lines_[IndexOf(ticket.lane)];
  if (line.waiting.erase(ticket) > 0) return;
  const auto key = line.working.find(ticket.key);
  NSCTL_INVARIANT(key != line.working.end());
  if (--key->second == 0) line.working.erase(key);
}

bool TicketQueue::IsAtItsBound(const Ticket& ticket, WorkerLimits bounds) const {
  const auto& working = lines_[IndexOf(ticket.lane)].working;
  const auto own = working.find(ticket.key);
  return WritesOf(ticket.key) >= bounds.writes_each ||
         (IsQuick(ticket.lane) && own != working.end() && own->second >= bounds.quick_writes_each);
}

const Ticket* TicketQueue::Next(Lane lane, WorkerLimits bounds) const {
  const Line& line = lines_[IndexOf(lane)];
  for (auto next = line.waiting.begin(); next != line.waiting.end();
       next = AfterKey(line.waiting, *next)) {
    if (IsAtItsBound(*next, bounds)) continue;
    // Otherwise younger work must drain, or this would never get a worker.
    const bool has_worker =
        line.working.contains(next->key) || std::ssize(line.working) < WorkersOf(lane, bounds);
    return has_worker ? &*next : nullptr;
  }
  return nullptr;
}

void TicketQueue::Start(const Ticket& ticket) {
  Line& line = lines_[IndexOf(ticket.lane)];
  ++line.working[ticket.key];
  line.waiting.erase(ticket);
}

int TicketQueue::WritesOf(std::uint64_t key) const {
  int writes = 0;
  for (const Line& line : lines_) {
    if (const auto found = line.working.find(key); found != line.working.end()) {
      writes += found->second;
    }
  }
  return writes;
}

bool TicketQueue::HasBacklog(Lane lane, TimePoint time, WorkerLimits bounds) const {
  const std::set<Ticket>& waiting = lines_[IndexOf(lane)].waiting;
  // A ticket that waits only for its own namespace's writes is not a backlog.
  for (auto next = waiting.begin(); next != waiting.end() && next->work_began <= time;
       next = AfterKey(waiting, *next)) {
    if (!IsAtItsBound(*next, bounds)) return true;
  }
  return false;
}

std::vector<std::uint64_t> TicketQueue::Upcoming(Lane lane, std::size_t count) const {
  std::vector<std::uint64_t> keys;
  std::set<std::uint64_t> named;
  const auto add = [&](std::uint64_t key) {
    if (keys.size() < count && named.insert(key).second) keys.push_back(key);
  };
  for (const Line& line : lines_) {
    for (const auto& [key, writes] : line.working) add(key);
  }
  const std::set<Ticket>& waiting = lines_[IndexOf(lane)].waiting;
  for (auto next = waiting.begin(); next != waiting.end() && keys.size() < count;
       next = AfterKey(waiting, *next)) {
    add(next->key);
  }
  return keys;
}

}  // namespace nsctl::policy
