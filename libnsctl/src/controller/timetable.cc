#include "controller/timetable.h"

namespace nsctl::core {
namespace {

// Bounds the memory of passes in progress, about 1.4 KiB each. A smaller bound costs
// time: each sweep lists the content of all that are left to later ones.
constexpr std::size_t kMaxSweep = 100'000;
// About twice the built-in types. Beyond it a census costs more, so a larger
// batch is worth a longer wait.
constexpr double kTypesPerLinger = 64;
constexpr Duration kRoomPoll = std::chrono::milliseconds(20);

}  // namespace

void Timetable::Book(Job& job, TimePoint due) {
  job.booking.Reset();
  job.due = due;
  booked_[{due, job.serial}] = &job;
  job.booking = Handle([this, &job] { booked_.erase({job.due, job.serial}); });
  Plan();
}

Duration Timetable::Linger() const {
  const double types = static_cast<double>(services_.discovery.type_count());
  return std::chrono::duration_cast<Duration>(services_.context.config.sweep.linger *
                                              std::clamp(types / kTypesPerLinger, 1.0, 4.0));
}

// The hold tells us who is coming, so we wait only for jobs that really are.
void Timetable::Plan() {
  if (booked_.empty()) return;
  const TimePoint horizon = booked_.begin()->first.first + Linger();
  const TimePoint at = std::prev(booked_.upper_bound({horizon, UINT64_MAX}))->first.first;
  if (alarm_at_ == at) return;
  alarm_at_ = at;
  Clock& clock = services_.context.clock;
  alarm_ = clock.Schedule(std::max(at - clock.Now(), Duration::zero()), [this] { Dispatch(); });
}

// Jobs that would only queue behind the last sweep lose nothing by waiting
// here, where they gather into one batch.
bool Timetable::LastSweepNeedsRoom() const {
  const auto passes = static_cast<std::size_t>(last_sweep_.use_count());
  if (passes == 0) return false;
  return passes > kMaxSweep / 2 || services_.context.clock.Now() - last_started_ < Linger() ||
         services_.crew.workers.waiting() >
             static_cast<std::size_t>(services_.context.config.workers);
}

void Timetable::Dispatch() {
  Clock& clock = services_.context.clock;
  if (LastSweepNeedsRoom()) {
    alarm_ = clock.Schedule(kRoomPoll, [this] { Dispatch(); });
    return;
  }
  alarm_at_.reset();
  const TimePoint now = clock.Now();
  std::vector<Job*> batch;
  while (!booked_.empty() && booked_.begin()->first.first <= now && batch.size() < kMaxSweep) {
    batch.push_back(booked_.begin()->second);
    batch.back()->booking.Reset();
  }
  if (!batch.empty()) {
    last_started_ = now;
    last_sweep_ = start_(batch);
  }
  Plan();
}

}  // namespace nsctl::core
