// Holds jobs until they are due, and lets them go in batches worth a census.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "controller/sweep.h"

namespace nsctl::core {

class Timetable {
 public:
  // `start` begins a sweep over the jobs, and returns it.
  using Start = std::function<std::weak_ptr<Sweep>(const std::vector<Job*>&)>;

  Timetable(Services services, Start start) : services_(services), start_(std::move(start)) {}

  // Replaces the job's booking, in this timetable or another.
  void Book(Job& job, TimePoint due);

 private:
  void Plan();
  void Dispatch();
  Duration Linger() const;
  bool LastSweepNeedsRoom() const;

  Services services_;
  Start start_;
  std::map<std::pair<TimePoint, std::uint64_t>, Job*> booked_;
  std::weak_ptr<Sweep> last_sweep_;
  TimePoint last_started_;
  std::optional<TimePoint> alarm_at_;
  Handle alarm_;
};

}  // namespace nsctl::core
