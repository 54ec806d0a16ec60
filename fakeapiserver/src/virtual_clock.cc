#include "nsctl/fake/virtual_clock.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <utility>

namespace nsctl::fake {

struct VirtualClock::State {
  using Key = std::pair<Duration, std::uint64_t>;
  using Queue = std::map<Key, std::function<void()>>;

  Key Add(Duration delay, std::function<void()> callback) {
    const std::lock_guard lock(mutex);
    const Key key{After(delay), next_sequence++};
    queue.emplace(key, std::move(callback));
    return key;
  }

  // Callbacks leave as nodes and die outside the lock, since they may own Handles.
  Queue::node_type Take(const Key& key) {
    const std::lock_guard lock(mutex);
    return queue.extract(key);
  }

  Queue::node_type TakeDueBy(Duration limit) {
    const std::lock_guard lock(mutex);
    if (queue.empty() || queue.begin()->first.first > limit) return {};
    return queue.extract(queue.begin());
  }

  Duration After(Duration delay) const {
    const Duration now = elapsed;
    return now + std::clamp(delay, Duration::zero(), Duration::max() - now);
  }

  std::mutex mutex;
  Queue queue;
  std::uint64_t next_sequence = 0;
  std::atomic<Duration> elapsed{Duration::zero()};
};

VirtualClock::VirtualClock() : state_(std::make_shared<State>()) {}

VirtualClock::~VirtualClock() {
  while (state_->TakeDueBy(Duration::max())) {
  }
}

// Well past the epoch, as a real monotonic clock is.
TimePoint VirtualClock::Now() const {
  return TimePoint(std::chrono::hours(24) + state_->elapsed.load());
}

WallTime VirtualClock::WallNow() const {
  return std::chrono::sys_days(std::chrono::year(2026) / 1 / 1) + state_->elapsed.load();
}

Handle VirtualClock::Schedule(Duration delay, std::function<void()> callback) {
  const State::Key key = state_->Add(delay, std::move(callback));
  return Handle([state = state_, key] { state->Take(key); });
}

void VirtualClock::Post(std::function<void()> callback) {
  state_->Add(Duration::zero(), std::move(callback));
}

void VirtualClock::RunFor(Duration duration) {
  RunUntil([] { return false; }, duration);
}

bool VirtualClock::RunUntil(const std::function<bool()>& done, Duration limit) {
  const Duration end = state_->After(limit);
  while (!done()) {
    const auto next = state_->TakeDueBy(end);
    if (!next) {
      state_->elapsed = end;
      return false;
    }
    state_->elapsed = std::max(state_->elapsed.load(), next.key().first);
    next.mapped()();
  }
  return true;
}

}  // namespace nsctl::fake
