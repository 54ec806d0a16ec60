// The callers that wait for a shared read. Each needs a read that began no earlier than a time that
// it gives.
#pragma once

#include <cstdint>
#include <map>

#include "base/callback.h"
#include "nsctl/connection.h"

namespace nsctl::controller {

// Must outlive the Handles that it returns.
template <typename... Result>
class Waiters {
 public:
  bool empty() const { return waiters_.empty(); }

  Handle Add(TimePoint not_before, Done<Result...> done) {
    const std::uint64_t id = next_id_++;
    waiters_[id] = {not_before, std::move(done)};
    return Handle([this, id] { waiters_.erase(id); });
  }

  // Callbacks add and remove waiters, so no reference to a waiter is kept across a callback.
  // Waiters that are added meanwhile keep waiting.
  void Serve(TimePoint began, const Result&... result) {
    for (std::uint64_t id = 0, end = next_id_;; ++id) {
      const auto next = waiters_.lower_bound(id);
      if (next == waiters_.end() || next->first >= end) break;
      id = next->first;
      if (next->second.not_before <= began) waiters_.extract(next).mapped().done(result...);
    }
  }

 private:
  struct Waiter {
    TimePoint not_before;
    Done<Result...> done;
  };

  std::map<std::uint64_t, Waiter> waiters_;
  std::uint64_t next_id_ = 0;
};

}  // namespace nsctl::controller
