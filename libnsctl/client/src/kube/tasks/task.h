// Coroutines on a Clock's strand. Destroying one cancels all that it waits for.
//
// g++ 12 miscompiles a braced temporary or a `?:` within a co_await expression. Give such values a
// name first.
#pragma once

#include <algorithm>
#include <coroutine>
#include <optional>
#include <utility>
#include <vector>

#include "base/invariant.h"
#include "nsctl/connection.h"

namespace nsctl::kube {

template <typename T>
struct TaskResult {
  void return_value(T given) { value.emplace(std::move(given)); }
  T Take() { return *std::move(value); }

  std::optional<T> value;
};

template <>
struct TaskResult<void> {
  void return_void() {}
  void Take() {}
};

// It begins when it is awaited or started. What it was given by reference must outlive it. It must
// not be destroyed while it runs, so code that may cancel it is called from the Clock instead.
template <typename T>
class [[nodiscard]] Task {
 public:
  struct promise_type : TaskResult<T> {
    struct ResumeCaller : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().caller;
      }
    };

    Task get_return_object() { return Task(Frame::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void unhandled_exception() { throw; }

    std::coroutine_handle<> caller = std::noop_coroutine();
    bool started = false;
  };

  Task(Task&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (frame_) frame_.destroy();
  }

  // Runs it up to its first wait, unless it has begun.
  void Start() {
    if (!std::exchange(frame_.promise().started, true)) frame_.resume();
  }

  bool await_ready() const { return false; }
  // One that ends without waiting returns here, so that a loop over many cannot fill the stack.
  bool await_suspend(std::coroutine_handle<> caller) {
    Start();
    if (frame_.done()) return false;
    frame_.promise().caller = caller;
    return true;
  }
  T await_resume() { return frame_.promise().Take(); }

 private:
  using Frame = std::coroutine_handle<promise_type>;

  explicit Task(Frame frame) : frame_(frame) {}

  Frame frame_;
};

// Lets callbacks wake one Task. It resumes from the Clock and not inside the callback, so it is
// free to destroy whatever made that call.
class Bell {
 public:
  class Waiting {
   public:
    explicit Waiting(Bell& bell) : bell_(bell) {}
    ~Waiting() {
      bell_.waiter_ = nullptr;
      bell_.wake_.Reset();
    }

    bool await_ready() const { return false; }
    void await_suspend(std::coroutine_handle<> waiter) {
      NSCTL_INVARIANT(!bell_.waiter_);
      bell_.waiter_ = waiter;
      if (bell_.rung_) bell_.Wake();
    }
    void await_resume() { bell_.rung_ = false; }

   private:
    Bell& bell_;
  };

  explicit Bell(Clock& clock) : clock_(clock) {}

  void Ring() {
    if (!std::exchange(rung_, true) && waiter_) Wake();
  }

  // Ends once it has rung since the last wait ended.
  Waiting Wait() { return Waiting(*this); }

  // Or after `delay`.
  Task<void> WaitFor(Duration delay) {
    const Handle timer = clock_.Schedule(std::max(delay, Duration::zero()), [this] { Ring(); });
    co_await Wait();
  }

 private:
  void Wake() {
    wake_ = clock_.Schedule(Duration::zero(), [waiter = waiter_] { waiter.resume(); });
  }

  Clock& clock_;
  bool rung_ = false;
  std::coroutine_handle<> waiter_;
  Handle wake_;
};

inline Task<void> Sleep(Clock& clock, Duration delay) {
  Bell silent(clock);
  co_await silent.WaitFor(delay);
}

// Runs them side by side.
inline Task<void> All(std::vector<Task<void>>& tasks) {
  for (Task<void>& task : tasks) task.Start();
  for (Task<void>& task : tasks) co_await std::move(task);
}

// Runs a Task on behalf of a callback. `done` runs later than the constructor, and may destroy
// this.
template <typename T>
class RunningTask {
 public:
  RunningTask(Clock& clock, Task<T> task, std::function<void(T)> done)
      : task_(std::move(task)), done_(std::move(done)), driver_(Drive(clock)) {
    driver_.Start();
  }
  RunningTask(const RunningTask&) = delete;
  RunningTask& operator=(const RunningTask&) = delete;

 private:
  Task<void> Drive(Clock& clock) {
    T result = co_await std::move(task_);
    delivery_ = clock.Schedule(
        Duration::zero(),
        [done = std::move(done_), given = std::move(result)]() mutable { done(std::move(given)); });
  }

  Task<T> task_;
  std::function<void(T)> done_;
  Handle delivery_;
  Task<void> driver_;
};

}  // namespace nsctl::kube
