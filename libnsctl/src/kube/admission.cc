#include "kube/admission.h"

#include <algorithm>
#include <bitset>

namespace nsctl::kube {

Admission& Admission::Of(const Connection& connection, const Limits& limits) {
  std::shared_ptr<Admission>& shared = *connection.admission;
  if (!shared) shared = std::make_shared<Admission>(limits, connection.clock->Now());
  return *shared;
}

Admission::Admission(const Limits& limits, TimePoint now)
    : limits_(limits), tokens_(limits.client.qps, limits.client.burst, now), window_(Ceiling()) {}

Handle Admission::Join(std::shared_ptr<Clock> clock, const Limits& limits) {
  if (!clock_) clock_ = std::move(clock);
  const auto member = members_.insert(members_.end(), limits);
  ApplyLimits();
  return Handle([this, member] {
    members_.erase(member);
    if (!members_.empty()) return ApplyLimits();
    pump_.Reset();
    pump_at_ = TimePoint::max();
    clock_.reset();
  });
}

void Admission::ApplyLimits() {
  limits_ = members_.front();
  ClientConfig& client = limits_.client;
  for (const Limits& member : members_) {
    client.qps = std::min(client.qps, member.client.qps);
    client.burst = std::min(client.burst, member.client.burst);
    client.max_in_flight = std::min(client.max_in_flight, member.client.max_in_flight);
    limits_.owners.workers = std::min(limits_.owners.workers, member.owners.workers);
    limits_.owners.turns_each = std::min(limits_.owners.turns_each, member.owners.turns_each);
  }
  tokens_.SetRate(client.qps, client.burst, clock_->Now());
  window_.SetCeiling(Ceiling());
  if (!entries_.empty()) PumpAfter(Duration::zero());
}

// Writes are what keeps the apiserver's cores busy, so they are what is steered. The rest is for
// reads, which often just wait for its cache, and for the quarter that long requests leave free.
int Admission::Ceiling() const {
  const ClientConfig& client = limits_.client;
  if (!client.adaptive_concurrency) return client.max_in_flight;
  return std::min(client.max_in_flight, std::max(kFirstWindow, (4 * steering_.size() + 2) / 3));
}

int Admission::MostWrites() const {
  return limits_.client.adaptive_concurrency ? std::min(steering_.size(), window()) : window();
}

OwnerBounds Admission::bounds() const {
  return {workers(), limits_.owners.turns_each, std::max(Steering::kNarrowest, MostWrites() / 2)};
}

Room Admission::RoomForOne() const {
  const ClientConfig& client = limits_.client;
  const int sharing = std::max(1, turns_.CountOwners());
  const int most = std::min(client.max_in_flight, limits_.owners.turns_each);
  return {.now = std::min(most, MostWrites() / sharing),
          .most = most,
          .qps = client.qps,
          .round_trip = steering_.round_trip()};
}

Handle Admission::Claim(const Priority& priority, bool is_write, Done<Load> granted) {
  return Enqueue(priority, {.is_quick_write = is_write && IsQuick(priority.lane),
                            .is_request = true,
                            .granted = std::move(granted)});
}

Handle Admission::AwaitTurn(const Priority& priority, Done<> ready) {
  return Enqueue(priority,
                 {.is_quick_write = IsQuick(priority.lane),
                  .granted = [ready = std::move(ready)](const Load&) mutable { ready(); }});
}

Handle Admission::Enqueue(const Priority& priority, Entry entry) {
  const Owner owner = priority.owner != nullptr ? *priority.owner : Owner();
  const Turn turn{priority.work_began.value_or(clock_->Now()), owner.serial, ++last_ticket_,
                  priority.lane};
  entry.owner_name = owner.name;
  entries_.emplace(std::pair(turn.owner, turn.ticket), std::move(entry));
  if (turn.owner != 0) {
    turns_.Claim(turn);
  } else {
    unowned_[IndexOf(turn.lane)].insert(turn);
  }
  PumpAfter(Duration::zero());
  return Handle([this, turn] { Leave(turn); });
}

void Admission::Leave(const Turn& turn) {
  const auto left = entries_.extract({turn.owner, turn.ticket});
  if (!left) return;
  if (turn.owner != 0) turns_.Release(turn);
  unowned_[IndexOf(turn.lane)].erase(turn);
  if (left.mapped().holds_slot) {
    shares_.FreeSlot(turn.lane);
    quick_writes_ -= left.mapped().is_quick_write ? 1 : 0;
  }
  if (!entries_.empty()) PumpAfter(Duration::zero());
}

const Turn* Admission::NextIn(Lane lane) {
  const std::set<Turn>& unowned = unowned_[IndexOf(lane)];
  const Turn* const owned = turns_.Next(lane, bounds());
  // Of the same work, reads go first: others wait for their answers.
  const Turn* const next = !unowned.empty() && (owned == nullptr || *unowned.begin() < *owned)
                               ? &*unowned.begin()
                               : owned;
  if (next == nullptr) return nullptr;
  const int writes = lane == Lane::kBulk             ? shares_.slots(lane)
                     : EntryOf(*next).is_quick_write ? quick_writes_
                                                     : 0;
  return writes < MostWrites() ? next : nullptr;
}

const Turn* Admission::Next() {
  std::array<const Turn*, kLanes> heads{};
  std::bitset<kLanes> waiting;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    heads[lane] = NextIn(static_cast<Lane>(lane));
    waiting[lane] = heads[lane] != nullptr;
  }
  const std::optional<Lane> lane = shares_.Next(waiting, window());
  return lane ? heads[IndexOf(*lane)] : nullptr;
}

// Pumping is always deferred: cancelling one of a namespace's requests must not
// send the next, which is about to be cancelled too.
void Admission::PumpAfter(Duration delay) {
  const TimePoint at = clock_->Now() + delay;
  if (at >= pump_at_) return;
  pump_at_ = at;
  pump_ = clock_->Schedule(delay, [this] {
    pump_at_ = TimePoint::max();
    Pump();
  });
}

void Admission::Pump() {
  while (const Turn* const next = Next()) {
    const Turn turn = *next;
    if (!EntryOf(turn).is_request) {
      Done<Load> ready = std::move(EntryOf(turn).granted);
      Leave(turn);
      ready({});
      continue;
    }
    const TimePoint now = clock_->Now();
    if (turn.lane != Lane::kUrgent) {
      if (now < window_.ready_at()) return PumpAfter(window_.ready_at() - now);
      // Long requests must not take the narrow start from small ones.
      const bool full = shares_.slots(turn.lane) >= slow_start_.limit();
      const Duration wait = full ? slow_start_.Press(now) : Duration::zero();
      if (wait > Duration::zero()) return PumpAfter(wait);
      slow_start_.RecordSend(now);
    }
    if (const Duration wait = tokens_.Take(now); wait > Duration::zero()) return PumpAfter(wait);
    Grant(turn);
  }
  if (shares_.slots() < MostWrites()) slow_start_.Relax();
}

void Admission::Grant(Turn turn) {
  Entry& entry = EntryOf(turn);
  if (turn.owner != 0) turns_.Take(turn);
  std::set<Turn>& unowned = unowned_[IndexOf(turn.lane)];
  unowned.erase(turn);
  entry.holds_slot = true;
  shares_.TakeSlot(turn.lane);
  quick_writes_ += entry.is_quick_write ? 1 : 0;
  // Those still in line are about to join it, as far as they may.
  const int allowed = std::min(MostWrites(), slow_start_.limit());
  const auto wanted =
      shares_.slots() + std::ssize(unowned) +
      turns_.CountReady(turn.lane, bounds(), std::max(0, allowed - shares_.slots()));
  entry.granted({.in_flight = shares_.slots(),
                 .width = static_cast<int>(std::min<std::int64_t>(wanted, allowed)),
                 .limited = wanted >= allowed && !IsOutOfTokens()});
}

void Admission::Record(const Steering::Sample& sample, bool succeeded, bool throttled,
                       TimePoint sent_at) {
  if (succeeded) steering_.Record(sample);
  if (!limits_.client.adaptive_concurrency) return;
  window_.SetCeiling(Ceiling());
  using enum Window::Signal;
  const Window::Signal pace = sample.TimeForEach() > limits_.client.slow_request ? kSlow : kFine;
  window_.Record(throttled ? kThrottled : pace, sent_at, clock_->Now());
}

bool Admission::HasBacklog(Lane lane, TimePoint time) const {
  const std::set<Turn>& unowned = unowned_[IndexOf(lane)];
  return (!unowned.empty() && unowned.begin()->work_began <= time) ||
         turns_.HasBacklog(lane, time, bounds());
}

std::vector<std::string_view> Admission::Upcoming(Lane lane, std::size_t count) const {
  std::vector<std::string_view> names;
  for (const std::uint64_t owner : turns_.Upcoming(lane, count)) {
    names.push_back(entries_.lower_bound({owner, 0})->second.owner_name);
  }
  return names;
}

}  // namespace nsctl::kube
