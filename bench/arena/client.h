// A benchmark's own blocking way to a cluster, apart from that of the controller under test.
#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include "common/operations.h"
#include "nsctl/blocking.h"

namespace nsctl::bench {

// Its time is that of the loop, real or virtual.
class Client {
 public:
  // While a call waits, it calls `check` ten times a second, which may throw to end the wait.
  explicit Client(EventLoop& loop, std::function<void()> check = nullptr)
      : loop_(loop), check_(std::move(check)), operations_(loop.connection()) {}

  // For what is to happen during a wait.
  Operations& operations() { return operations_; }
  TimePoint Now() const { return operations_.Now(); }

  // False if `limit` passes first.
  bool RunUntil(const std::function<bool()>& done, Duration limit);
  void Pause(Duration delay);

  // Sends `count` requests, several at once, until a callback or the check throws. Even then it
  // waits for those that have left, so that none lands behind a clean-up.
  void SendAll(std::size_t count, const std::function<Request(std::size_t)>& make,
               const std::function<void(std::size_t, const Reply&)>& on_reply, int parallel = 16);
  Reply Send(const Request& request);

 private:
  EventLoop& loop_;
  std::function<void()> check_;
  Operations operations_;
};

// Those that a namespace controller has to empty.
int CountNamespacedTypes(Client& client);

}  // namespace nsctl::bench
