#include "kube/rate_limiter.h"

#include <algorithm>
#include <bitset>
#include <tuple>

namespace nsctl::kube {
namespace {

constexpr std::size_t kMostTypes = 1024;

}  // namespace

const RateLimiter::Access& RateLimiter::Of(const Connection& connection,
                                           const ClientConfig& limits) {
  std::shared_ptr<void>& shared = *connection.shared_limits;
  if (!shared) {
    const auto limiter = std::make_shared<RateLimiter>(limits, connection.clock->Now());
    shared = std::make_shared<Access>(Access{limiter, {limiter, &limiter->controllers_}});
  }
  return *static_cast<const Access*>(shared.get());
}

Connection RateLimiter::ForOneCall(Connection connection, const ClientConfig& limits) {
  const Access access{Of(connection, limits).limiter,
                      std::make_shared<Sender>(limits, connection.clock->Now())};
  connection.shared_limits =
      std::make_shared<std::shared_ptr<void>>(std::make_shared<Access>(access));
  return connection;
}

RateLimiter::RateLimiter(const ClientConfig& limits, TimePoint now)
    : controllers_(limits, now),
      limits_(limits),
      tokens_(limits.qps, limits.burst, now),
      window_(kServerTerms, limits.max_in_flight) {}

Handle RateLimiter::Join(std::shared_ptr<Clock> clock, Sender& sender, const ClientConfig& limits) {
  if (!clock_) clock_ = std::move(clock);
  const auto member = members_.emplace(members_.end(), &sender, limits);
  if (sender.members_++ == 0 && &sender != &controllers_) senders_.push_back(&sender);
  ApplyLimits();
  return Handle([this, member, &sender] {
    members_.erase(member);
    if (--sender.members_ == 0 && &sender != &controllers_) std::erase(senders_, &sender);
    if (!members_.empty()) return ApplyLimits();
    pump_.Reset();
    pump_at_ = TimePoint::max();
    clock_.reset();
  });
}

void RateLimiter::ApplyLimits() {
  const auto choose = [this](auto one, auto other) {
    return HasController() ? std::min(one, other) : std::max(one, other);
  };
  bool is_first = true;
  for (const auto& [sender, wanted] : members_) {
    if (HasController() && sender != &controllers_) continue;
    if (std::exchange(is_first, false)) limits_ = wanted;
    limits_.qps = choose(limits_.qps, wanted.qps);
    limits_.burst = choose(limits_.burst, wanted.burst);
    limits_.max_in_flight = choose(limits_.max_in_flight, wanted.max_in_flight);
  }
  tokens_.SetRate(limits_.qps, limits_.burst, clock_->Now());
  window_.SetMost(limits_.max_in_flight);
  for (auto& [name, type] : types_) type.window.SetMost(limits_.max_in_flight);
  if (!entries_.empty()) PumpAfter(Duration::zero());
}

RateLimiter::TypeLoad* RateLimiter::LoadOf(const std::string& type) {
  if (type.empty() || !limits_.adaptive_concurrency) return nullptr;
  if (const auto known = types_.find(type); known != types_.end()) return &known->second;
  // Types come and go.
  if (entries_.empty() && types_.size() >= kMostTypes) types_.clear();
  return &types_.emplace(type, TypeLoad{{kTypeTerms, limits_.max_in_flight}}).first->second;
}

Handle RateLimiter::Acquire(Sender& sender, Priority priority, const std::string& type,
                            Done<> granted) {
  // In any other lane, a call would wait for all of a controller's older work.
  const bool is_beside_controller = HasController() && &sender != &controllers_;
  if (is_beside_controller && IsQuick(priority.lane) && priority.key.queue == nullptr) {
    priority.lane = Lane::kHost;
  }
  return Enqueue(
      priority,
      {.sender = &sender, .type = LoadOf(type), .is_request = true, .granted = std::move(granted)});
}

Handle RateLimiter::AwaitSlot(const Priority& priority, Done<> ready) {
  // It spends nothing, so no call's limits apply.
  return Enqueue(priority, {.sender = &controllers_, .granted = std::move(ready)});
}

Handle RateLimiter::Enqueue(const Priority& priority, Entry entry) {
  const Ticket ticket{priority.work_began.value_or(clock_->Now()), priority.key.serial,
                      ++last_serial_, priority.lane};
  RequestQueue* const queue = entry.queue = priority.key.queue;
  Sender& sender = *entry.sender;
  ++sender.waiting_;
  entries_.emplace(ticket.serial, std::move(entry));
  if (queue != nullptr) {
    ++queues_[queue];
    queue->Add(ticket);
  } else {
    sender.keyless_[IndexOf(ticket.lane)].insert(ticket);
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
  Sender& sender = *left.mapped().sender;
  sender.keyless_[IndexOf(ticket.lane)].erase(ticket);
  if (left.mapped().has_slot) {
    sender.slots_ -= ticket.lane == Lane::kUrgent ? 0 : 1;
    shares_.FreeSlot(ticket.lane);
    if (TypeLoad* const type = left.mapped().type) --type->slots[IndexOf(ticket.lane)];
  } else {
    --sender.waiting_;
  }
  if (!entries_.empty()) PumpAfter(Duration::zero());
}

// A limit that is no lower than the connection's is left to that one.
Duration RateLimiter::TimeToOwnToken(const Sender& sender, TimePoint now) const {
  const bool is_lower = sender.limits_.qps < limits_.qps || sender.limits_.burst < limits_.burst;
  return &sender != &controllers_ && is_lower ? sender.tokens_.TimeToToken(now) : Duration::zero();
}

bool RateLimiter::IsWithinOwnLimits(const Sender& sender, Lane lane, TimePoint now) const {
  if (&sender == &controllers_) return true;
  const int most = sender.limits_.max_in_flight;
  const bool is_full = most < limits_.max_in_flight && sender.slots_ >= most;
  return (lane == Lane::kUrgent || !is_full) && TimeToOwnToken(sender, now) == Duration::zero();
}

const Ticket* RateLimiter::NextIn(Lane lane, TimePoint now) {
  // Within the same work, requests with no QueueKey go first. They are mostly reads, whose answers
  // others wait for.
  const Ticket* next = nullptr;
  std::uint64_t next_turn = 0;
  for (const Sender* const sender : senders_) {
    const std::set<Ticket>& keyless = sender->keyless_[IndexOf(lane)];
    if (keyless.empty() || !IsWithinOwnLimits(*sender, lane, now)) continue;
    const std::uint64_t turn = lane == Lane::kHost ? sender->last_turn_ : 0;
    if (next == nullptr || std::tie(turn, *keyless.begin()) < std::tie(next_turn, *next)) {
      next = &*keyless.begin();
      next_turn = turn;
    }
  }
  for (const auto& [queue, entries] : queues_) {
    const Ticket* const head = queue->Next(lane);
    if (head == nullptr || (next != nullptr && *next < *head)) continue;
    if (IsWithinOwnLimits(*EntryOf(*head).sender, lane, now)) next = head;
  }
  TypeLoad* const type = next == nullptr ? nullptr : EntryOf(*next).type;
  if (type == nullptr || type->slots[IndexOf(lane)] < type->window.size()) return next;
  // The lane waits behind it. If other types went ahead, every namespace would be begun and none
  // finished.
  type->window.NoteFull(now);
  type_is_full_ = true;
  return nullptr;
}

const Ticket* RateLimiter::Next(TimePoint now) {
  std::array<const Ticket*, kLanes> heads{};
  std::bitset<kLanes> waiting;
  type_is_full_ = false;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    heads[lane] = NextIn(static_cast<Lane>(lane), now);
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
  TimePoint now = clock_->Now();
  for (; const Ticket* const next = Next(now); now = clock_->Now()) {
    const Ticket ticket = *next;
    if (!EntryOf(ticket).is_request) {
      Done<> ready = std::move(EntryOf(ticket).granted);
      Leave(ticket);
      ready();
      continue;
    }
    if (ticket.lane != Lane::kUrgent && limits_.adaptive_concurrency && now < window_.ready_at()) {
      return PumpAfter(window_.ready_at() - now);
    }
    if (const Duration wait = tokens_.Take(now); wait > Duration::zero()) return PumpAfter(wait);
    Grant(ticket, now);
  }
  for (const Sender* const sender : senders_) {
    if (sender->waiting_ == 0) continue;
    if (const Duration wait = TimeToOwnToken(*sender, now); wait > Duration::zero()) {
      PumpAfter(wait);
    } else if (shares_.slots() >= (type_is_full_ ? window() : window() / 2)) {
      // Some lanes and namespaces get only a share, which would grow with the window.
      if (const std::optional<Duration> again = window_.NoteFull(now)) PumpAfter(*again);
    }
  }
}

void RateLimiter::Grant(Ticket ticket, TimePoint now) {
  Entry& entry = EntryOf(ticket);
  if (entry.queue != nullptr) entry.queue->Start(ticket);
  Sender& sender = *entry.sender;
  sender.keyless_[IndexOf(ticket.lane)].erase(ticket);
  sender.tokens_.Take(now);
  --sender.waiting_;
  sender.slots_ += ticket.lane == Lane::kUrgent ? 0 : 1;
  sender.last_turn_ = ++last_turn_;
  entry.has_slot = true;
  shares_.TakeSlot(ticket.lane);
  if (entry.type != nullptr) ++entry.type->slots[IndexOf(ticket.lane)];
  entry.granted();
}

void RateLimiter::Record(const std::string& type, Window::Sample sample) {
  using enum Window::Signal;
  // Overload is the whole server's.
  if (TypeLoad* const load = LoadOf(type); load != nullptr && sample.signal == kFine)
    load->window.Record(sample, clock_->Now());
  if (sample.signal != kThrottled && sample.time_for_each > limits_.slow_request)
    sample.signal = kSlow;
  window_.Record(sample, clock_->Now());
}

bool RateLimiter::HasBacklog(Lane lane, TimePoint time) const {
  return std::ranges::any_of(senders_, [&](const Sender* sender) {
    // A controller must not wait for a call that its own limits hold back.
    if (HasController() && sender != &controllers_) return false;
    const std::set<Ticket>& keyless = sender->keyless_[IndexOf(lane)];
    return !keyless.empty() && keyless.begin()->work_began <= time;
  });
}

}  // namespace nsctl::kube
