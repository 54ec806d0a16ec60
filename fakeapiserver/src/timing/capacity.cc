#include "timing/capacity.h"

#include <algorithm>

namespace nsctl::fake {

void Capacity::Enter(std::function<void(bool)> decided) {
  const CostConfig& cost = cluster_.config.cost;
  if (cost.seats <= 0 || seated_ < cost.seats) {
    ++seated_;
    return decided(true);
  }
  if (std::ssize(queue_) >= cost.queue_length) return decided(false);
  const std::uint64_t ticket = next_ticket_++;
  queue_[ticket] = {std::move(decided),
                    cluster_.clock->Schedule(cost.max_queue_wait, [this, ticket] {
                      queue_.extract(ticket).mapped().decided(false);
                    })};
}

void Capacity::Leave() {
  if (queue_.empty()) {
    --seated_;
    return;
  }
  cluster_.After({}, [decided = std::move(queue_.begin()->second.decided)] { decided(true); });
  queue_.erase(queue_.begin());
}

void Capacity::Work(Duration time, std::function<void()> done) {
  if (time <= Duration::zero()) return done();
  used_ += time;
  const TimePoint now = cluster_.clock->Now();
  TimePoint start = now;
  if (const int cores = cluster_.config.cost.cores; cores > 0) {
    if (std::ssize(busy_until_) == cores)
      start = std::max(now, busy_until_.extract(busy_until_.begin()).value());
    busy_until_.insert(start + time);
  }
  cluster_.After(start + time - now, std::move(done));
}

Duration Capacity::CacheWait(Collection& collection) {
  const Duration interval = cluster_.config.cost.cache_catch_up_interval;
  const TimePoint now = cluster_.clock->Now();
  if (collection.cache_caught_up <= now && collection.cache_revision < cluster_.store.revision()) {
    collection.cache_caught_up = std::max(now, collection.cache_caught_up + interval);
    collection.cache_revision = cluster_.store.revision();
  }
  return std::max(Duration::zero(), collection.cache_caught_up - now);
}

}  // namespace nsctl::fake
