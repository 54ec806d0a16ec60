// The callback of a Controller::Delete, which the strand gives and any thread may withdraw.
#pragma once

#include <functional>
#include <mutex>
#include <utility>

#include "nsctl/explanation.h"

namespace nsctl::deletion {

class PendingAnswer {
 public:
  explicit PendingAnswer(std::function<void(absl::StatusOr<Explanation>)> done)
      : done_(std::move(done)) {}

  bool IsWanted() {
    const std::lock_guard lock(mutex_);
    return wanted_;
  }

  void Give(absl::StatusOr<Explanation> answer) {
    const std::lock_guard lock(mutex_);
    wanted_ = false;
    if (const auto done = std::exchange(done_, nullptr)) done(std::move(answer));
  }

  // Waits for a Give in progress on another thread. If the answer was still wanted, `tell_strand`
  // runs before the strand can get past it, and so while the strand still exists.
  void Withdraw(const std::function<void()>& tell_strand) {
    const std::lock_guard lock(mutex_);
    const auto dropped = std::exchange(done_, nullptr);
    if (std::exchange(wanted_, false)) tell_strand();
  }

 private:
  std::recursive_mutex mutex_;
  bool wanted_ = true;
  std::function<void(absl::StatusOr<Explanation>)> done_;
};

}  // namespace nsctl::deletion
