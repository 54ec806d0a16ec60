// The two kinds of callback that an object keeps. The type says whether running it may destroy
// that object.
#pragma once

#include <concepts>
#include <functional>
#include <utility>

#include "base/invariant.h"

namespace nsctl {

// Runs at most once and may destroy its owner, so run it last.
template <typename... Args>
class Done {
 public:
  Done() = default;
  template <std::invocable<Args...> Function>
  requires(!std::same_as<Function, Done>)
      Done(Function function)  // NOLINT(google-explicit-constructor)
      : function_(std::move(function)) {}

  // False once it has run.
  explicit operator bool() const { return function_ != nullptr; }

  void operator()(Args... args) {
    NSCTL_INVARIANT(function_ != nullptr);
    std::exchange(function_, nullptr)(std::move(args)...);
  }

 private:
  std::function<void(Args...)> function_;
};

// May run many times, and must not destroy its owner.
template <typename... Args>
class Notify {
 public:
  template <std::invocable<Args...> Function>
  requires(!std::same_as<Function, Notify>)
      Notify(Function function)  // NOLINT(google-explicit-constructor)
      : function_(std::move(function)) {}
  Notify(Notify&&) noexcept = default;
  Notify& operator=(Notify&&) = delete;
  ~Notify() { NSCTL_INVARIANT(running_ == 0); }

  void operator()(Args... args) {
    ++running_;
    const Leaving leaving{running_};
    function_(std::forward<Args>(args)...);
  }

 private:
  struct Leaving {
    int& running;
    ~Leaving() { --running; }
  };

  std::function<void(Args...)> function_;
  int running_ = 0;
};

}  // namespace nsctl
