#include "engine/work_queue.h"

namespace nsctl::controller {
namespace {

// Bounds the memory of passes in progress. A smaller bound costs
// time: each sweep lists the content of all that are left to later ones.
constexpr std::size_t kMaxSweep = 100'000;
// About twice the built-in types. Beyond it a census costs more, so a larger
// batch is worth a longer wait.
constexpr double kTypesPerLinger = 64;
// The work on so many namespaces for each type is worth a census of its own. Where several such
// batches are about to be due, the apiserver need not idle until they all are.
constexpr std::size_t kNamespacesPerType = 2;
constexpr std::size_t kSeveralBatches = 4;
constexpr Duration kBusyPoll = std::chrono::milliseconds(20);

}  // namespace

Handle WorkQueue::AddAt(NamespaceRecord& ns, TimePoint due) {
  const auto [place, is_new] = waiting_.emplace(std::pair(due, ns.writer.serial()), &ns);
  NSCTL_INVARIANT(is_new);
  Plan();
  return Handle([this, place] { waiting_.erase(place); });
}

Duration WorkQueue::Linger() const {
  const double types = static_cast<double>(services_.discovery.type_count());
  return std::chrono::duration_cast<Duration>(services_.context.config.sweep.linger *
                                              std::clamp(types / kTypesPerLinger, 1.0, 4.0));
}

// The hold tells us which namespaces are about to be due, so a batch lingers only if there are
// some.
void WorkQueue::Plan() {
  if (waiting_.empty()) return;
  const TimePoint horizon = waiting_.begin()->first.first + Linger();
  auto last = std::prev(waiting_.upper_bound({horizon, UINT64_MAX}));
  const std::size_t batch =
      kNamespacesPerType * std::max<std::size_t>(services_.discovery.type_count(), 32);
  if (waiting_.size() > kSeveralBatches * batch &&
      std::next(waiting_.begin(), static_cast<std::ptrdiff_t>(kSeveralBatches * batch))
              ->first.first <= horizon) {
    last = std::next(waiting_.begin(), static_cast<std::ptrdiff_t>(batch));
  }
  const TimePoint at = last->first.first;
  if (alarm_at_ == at) return;
  alarm_at_ = at;
  Clock& clock = services_.context.clock;
  alarm_ = clock.Schedule(std::max(at - clock.Now(), Duration::zero()), [this] { Dispatch(); });
}

// Namespaces that would only queue behind the last sweep lose nothing by waiting
// here, where they gather into one batch. So a backlog makes sweeps larger.
bool WorkQueue::LastSweepIsBusy() const {
  const Duration rest = last_sweep_.expired() ? spacing_ : Linger();
  return services_.context.clock.Now() < last_started_ + rest ||
         services_.writes.HasBacklog(last_place_.lane, *last_place_.work_began);
}

void WorkQueue::Dispatch() {
  Clock& clock = services_.context.clock;
  if (LastSweepIsBusy()) {
    alarm_ = clock.Schedule(kBusyPoll, [this] { Dispatch(); });
    return;
  }
  alarm_at_.reset();
  const TimePoint now = clock.Now();
  // The first namespace of a spaced run goes alone, which shows the Window an idle
  // server's latency. One that only had to wait for the last sweep is part of that run.
  const bool begins_run = spacing_ > Duration::zero() && !waiting_.empty() &&
                          waiting_.begin()->first.first > last_started_ + 2 * spacing_;
  std::vector<NamespaceRecord*> batch;
  for (const auto& [place, ns] : waiting_) {
    if (place.first > now || batch.size() == (begins_run ? 1 : kMaxSweep)) break;
    batch.push_back(ns);
  }
  if (!batch.empty()) {
    last_place_ = place_(now);
    last_sweep_ = start_(last_place_, now, batch);
    last_started_ = clock.Now();
  }
  Plan();
}

}  // namespace nsctl::controller
