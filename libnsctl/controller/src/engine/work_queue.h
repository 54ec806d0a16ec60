// Keeps namespaces until they are due, and lets them go in batches worth a census.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "engine/services.h"

namespace nsctl::controller {

class WorkQueue {
 public:
  // The place in line of work that begins at a given time.
  using Place = std::function<Priority(TimePoint)>;
  // Begins a sweep at that place and time, and takes its namespaces out of the queue. The result
  // expires with the sweep.
  using Start =
      std::function<std::weak_ptr<void>(Priority, TimePoint, const std::vector<NamespaceRecord*>&)>;

  // Batches begin at least `spacing` apart.
  WorkQueue(Services& services, Place place, Start start, Duration spacing = {})
      : services_(services),
        place_(std::move(place)),
        start_(std::move(start)),
        spacing_(spacing) {}

  // The namespace must not be in this queue already.
  Handle AddAt(NamespaceRecord& ns, TimePoint due);

 private:
  void Plan();
  void Dispatch();
  Duration Linger() const;
  bool LastSweepIsBusy() const;

  Services& services_;
  Place place_;
  Start start_;
  Duration spacing_;
  std::map<std::pair<TimePoint, std::uint64_t>, NamespaceRecord*> waiting_;
  std::weak_ptr<void> last_sweep_;
  TimePoint last_started_ = TimePoint::min();
  Priority last_place_{.work_began = TimePoint::min()};
  std::optional<TimePoint> alarm_at_;
  Handle alarm_;
};

}  // namespace nsctl::controller
