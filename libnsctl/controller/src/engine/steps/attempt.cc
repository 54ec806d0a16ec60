#include "engine/steps/attempt.h"

#include <memory>
#include <mutex>

#include "nsctl/text.h"

namespace nsctl::controller {
namespace {

// The host may keep this for as long as it likes.
struct StepAttempt {
  void End(absl::Status status) {
    if (done) done(std::move(status));
  }

  std::mutex mutex;
  // Under `mutex`. Null once no answer is wanted, after which the clock may be destroyed.
  Clock* clock = nullptr;
  // The rest belongs to the strand.
  Done<absl::Status> done;
  Handle timeout;
  Handle work;
};

}  // namespace

Handle AttemptStep(Clock& clock, const CleanUpStep& step, const NamespaceRef& ns,
                   Done<absl::Status> done) {
  const auto attempt = std::make_shared<StepAttempt>();
  attempt->clock = &clock;
  attempt->done = std::move(done);
  attempt->timeout = clock.Schedule(step.timeout, [attempt, &step] {
    attempt->End(absl::DeadlineExceededError("it did not finish within " +
                                             text::FormatDuration(step.timeout)));
  });
  attempt->work = step.run(ns, [attempt](absl::Status status) {
    const std::lock_guard lock(attempt->mutex);
    if (attempt->clock == nullptr) return;
    attempt->clock->Post([attempt, status = std::move(status)] { attempt->End(status); });
  });
  return Handle([attempt] {
    {
      const std::lock_guard lock(attempt->mutex);
      attempt->clock = nullptr;
    }
    attempt->done = {};
    attempt->timeout.Reset();
    attempt->work.Reset();
  });
}

}  // namespace nsctl::controller
