// Runs a client's event loop in the background.
#pragma once

#include <future>

#include "nsctl/blocking.h"

namespace nsctl::bench {

// Declare it after everything that the loop's callbacks touch, so that it stops first.
class LoopThread {
 public:
  explicit LoopThread(EventLoop& loop)
      : loop_(loop), thread_(std::async(std::launch::async, [this] {
          loop_.RunUntil([this] { return stopping_; });
        })) {}

  ~LoopThread() {
    if (!thread_.valid()) return;
    loop_.connection().clock->Post([this] { stopping_ = true; });
    thread_.wait();
  }

  // Throws what a callback threw, if one has.
  void Check() {
    if (thread_.wait_for(Duration::zero()) == std::future_status::ready) thread_.get();
  }

 private:
  EventLoop& loop_;
  bool stopping_ = false;
  std::future<void> thread_;
};

}  // namespace nsctl::bench
