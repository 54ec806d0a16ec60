#include "engine/write_queue.h"

#include <algorithm>

namespace nsctl::controller {

policy::WorkerLimits WriteQueue::limits() const {
  return {workers(), config_.parallel_deletes,
          std::max(kube::Window::kNarrowest, limiter_.window() / 2)};
}

policy::WindowShare WriteQueue::ShareOfWindow() const {
  const int sharing = std::max(1, tickets_.CountKeys());
  const int most = std::min(limiter_.limits().max_in_flight, config_.parallel_deletes);
  return {.now = std::min(most, limiter_.window() / sharing),
          .most = most,
          .qps = limiter_.limits().qps,
          .round_trip = limiter_.round_trip()};
}

bool WriteQueue::HasBacklog(Lane lane, TimePoint time) const {
  return limiter_.HasBacklog(lane, time) || tickets_.HasBacklog(lane, time, limits());
}

std::vector<std::string_view> WriteQueue::Upcoming(Lane lane, std::size_t count) const {
  std::vector<std::string_view> names;
  for (const std::uint64_t serial : tickets_.Upcoming(lane, count))
    names.push_back(names_.at(serial));
  return names;
}

}  // namespace nsctl::controller
