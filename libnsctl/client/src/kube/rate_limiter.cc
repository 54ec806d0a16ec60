#include "kube/rate_limiter.h"

#include <algorithm>
#include <bitset>

namespace nsctl::kube {

RateLimiter& RateLimiter::Of(const Connection& connection, const ClientConfig& limits) {
  std::shared_ptr<void>& shared = *connection.shared_limits;
  if (!shared) shared = std::make_shared<RateLimiter>(limits, connection.clock->Now());
  return *static_cast<RateLimiter*>(shared.get());
}

RateLimiter::RateLimiter(const ClientConfig& limits, TimePoint now)
    : limits_(limits), tokens_(limits.qps, limits.burst, now), window_(Ceiling()) {}

Handle RateLimiter::Join(std::shared_ptr<Clock> clock, const ClientConfig& limits) {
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

void RateLimiter::ApplyLimits() {
  limits_ = members_.front();
  for (const ClientConfig& member : members_) {
    limits_.qps = std::min(limits_.qps, member.qps);
    limits_.burst = std::min(limits_.burst, member.burst);
    limits_.max_in_flight = std::min(limits_.max_in_flight, member.max_in_flight);
  }
  tokens_.SetRate(limits_.qps, limits_.burst, clock_->Now());
  window_.SetCeiling(Ceiling());
  if (!entries_.empty()) PumpAfter(Duration::zero());
}

// Writes keep the apiserver's cores busy, so the ConcurrencyLimit applies to them. The extra slots
// are for reads, which often just wait for its cache, and for the quarter of the window that long
// requests leave free.
int RateLimiter::Ceiling() const {
  if (!limits_.adaptive_concurrency) return limits_.max_in_flight;
  return std::min(limits_.max_in_flight, std::max(kFirstWindow, (4 * concurrency_.size() + 2) / 3));
}

int RateLimiter::MostWrites() const {
  return limits_.adaptive_concurrency ? std::min(concurrency_.size(), window()) : window();
}

Handle RateLimiter::Acquire(const Priority& priority, bool is_write, Done<Load> granted) {
  return Enqueue(priority, {.is_quick_write = is_write && IsQuick(priority.lane),
                            .is_request = true,
                            .granted = std::move(granted)});
}

Handle RateLimiter::AwaitSlot(const Priority& priority, Done<> ready) {
  return Enqueue(priority,
                 {.is_quick_write = IsQuick(priority.lane),
                  .granted = [ready = std::move(ready)](const Load&) mutable { ready(); }});
}

Handle RateLimiter::Enqueue(const Priority& priority, Entry entry) {
  const Ticket ticket{priority.work_began.value_or(clock_->Now()), priority.key.serial,
                      ++last_serial_, priority.lane};
  RequestQueue* const queue = entry.queue = priority.key.queue;
  entries_.emplace(ticket.serial, std::move(entry));
  if (queue != nullptr) {
    ++queues_[queue];
    queue->Add(ticket);
  } else {
    keyless_[IndexOf(ticket.lane)].insert(ticket);
  }
  PumpAfter(Duration::zero());
  return Handle([this, ticket] { Leave(ticket); });
}

void RateLimiter::Leave(const Ticket& ticket) {
  const auto left = entries_.extract(ticket.serial);
  if (!left) return;
  if (RequestQueue* const queue = left.mapped().queue) {
    queue->Remove(ticket);
    if (--queues_.at(queue) == 0) queues_.erase(queue);
  }
  keyless_[IndexOf(ticket.lane)].erase(ticket);
  if (left.mapped().has_slot) {
    shares_.FreeSlot(ticket.lane);
    quick_writes_ -= left.mapped().is_quick_write ? 1 : 0;
  }
  if (!entries_.empty()) PumpAfter(Duration::zero());
}

const Ticket* RateLimiter::NextIn(Lane lane) {
  const std::set<Ticket>& keyless = keyless_[IndexOf(lane)];
  // Within the same work, requests with no QueueKey go first. They are mostly reads, whose answers
  // others wait for.
  const Ticket* next = keyless.empty() ? nullptr : &*keyless.begin();
  for (const auto& [queue, entries] : queues_) {
    const Ticket* const head = queue->Next(lane);
    if (head != nullptr && (next == nullptr || *head < *next)) next = head;
  }
  if (next == nullptr) return nullptr;
  const int writes = lane == Lane::kBulk             ? shares_.slots(lane)
                     : EntryOf(*next).is_quick_write ? quick_writes_
                                                     : 0;
  return writes < MostWrites() ? next : nullptr;
}

const Ticket* RateLimiter::Next() {
  std::array<const Ticket*, kLanes> heads{};
  std::bitset<kLanes> waiting;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    heads[lane] = NextIn(static_cast<Lane>(lane));
    waiting[lane] = heads[lane] != nullptr;
  }
  const std::optional<Lane> lane = shares_.Next(waiting, window());
  return lane ? heads[IndexOf(*lane)] : nullptr;
}

// Pumping is always deferred: cancelling one of a job's requests must not
// send the next, which is about to be cancelled too.
void RateLimiter::PumpAfter(Duration delay) {
  const TimePoint at = clock_->Now() + delay;
  if (at >= pump_at_) return;
  pump_at_ = at;
  pump_ = clock_->Schedule(delay, [this] {
    pump_at_ = TimePoint::max();
    Pump();
  });
}

void RateLimiter::Pump() {
  while (const Ticket* const next = Next()) {
    const Ticket ticket = *next;
    if (!EntryOf(ticket).is_request) {
      Done<Load> ready = std::move(EntryOf(ticket).granted);
      Leave(ticket);
      ready({});
      continue;
    }
    const TimePoint now = clock_->Now();
    if (ticket.lane != Lane::kUrgent) {
      if (now < window_.ready_at()) return PumpAfter(window_.ready_at() - now);
      // Long requests must not use up the few slots of a slow start, which small ones need.
      const bool full = shares_.slots(ticket.lane) >= slow_start_.limit();
      const Duration wait = full ? slow_start_.Press(now) : Duration::zero();
      if (wait > Duration::zero()) return PumpAfter(wait);
      slow_start_.RecordSend(now);
    }
    if (const Duration wait = tokens_.Take(now); wait > Duration::zero()) return PumpAfter(wait);
    Grant(ticket);
  }
  if (shares_.slots() < MostWrites()) slow_start_.Relax();
}

void RateLimiter::Grant(Ticket ticket) {
  Entry& entry = EntryOf(ticket);
  if (entry.queue != nullptr) entry.queue->Start(ticket);
  std::set<Ticket>& keyless = keyless_[IndexOf(ticket.lane)];
  keyless.erase(ticket);
  entry.has_slot = true;
  shares_.TakeSlot(ticket.lane);
  quick_writes_ += entry.is_quick_write ? 1 : 0;
  // Those still in line are about to join it, as far as they may.
  const int allowed = std::min(MostWrites(), slow_start_.limit());
  auto wanted = shares_.slots() + std::ssize(keyless);
  for (const auto& [queue, entries] : queues_) {
    wanted += queue->CountReady(ticket.lane, std::max(0, allowed - shares_.slots()));
  }
  entry.granted({.in_flight = shares_.slots(),
                 .width = static_cast<int>(std::min<std::int64_t>(wanted, allowed)),
                 .limited = wanted >= allowed && !IsOutOfTokens()});
}

void RateLimiter::Record(const ConcurrencyLimit::Sample& sample, bool succeeded, bool throttled,
                         TimePoint sent_at) {
  if (succeeded) concurrency_.Record(sample);
  if (!limits_.adaptive_concurrency) return;
  window_.SetCeiling(Ceiling());
  using enum Window::Signal;
  const Window::Signal pace = sample.TimeForEach() > limits_.slow_request ? kSlow : kFine;
  window_.Record(throttled ? kThrottled : pace, sent_at, clock_->Now());
}

bool RateLimiter::HasBacklog(Lane lane, TimePoint time) const {
  const std::set<Ticket>& keyless = keyless_[IndexOf(lane)];
  return !keyless.empty() && keyless.begin()->work_began <= time;
}

}  // namespace nsctl::kube
