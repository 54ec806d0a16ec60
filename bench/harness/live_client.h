// The benchmark's own way to a live cluster, apart from that of the controller under test.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "common/operations.h"
#include "nsctl/blocking.h"

namespace nsctl::bench {

// Once `interrupted` holds, every wait ends by throwing Interrupted. After any exception, the
// client is only fit to be destroyed.
class LiveClient final : public EventLoop {
 public:
  LiveClient(const ClusterConfig& cluster, std::function<bool()> interrupted);

  const Connection& connection() const override { return loop_->connection(); }
  void RunUntil(const std::function<bool()>& done) override;
  void Pause(Duration delay);

  // Sends `count` requests, several at once, until `on_reply` throws. Even then, and when
  // interrupted, it waits for those that have left, so that none lands behind a clean-up.
  void SendAll(std::size_t count, const std::function<Request(std::size_t)>& make,
               const std::function<void(std::size_t, const Reply&)>& on_reply);
  Reply Send(const Request& request);

 private:
  void KeepAwake();

  std::unique_ptr<EventLoop> loop_;
  std::function<bool()> interrupted_;
  Operations operations_;
};

}  // namespace nsctl::bench
