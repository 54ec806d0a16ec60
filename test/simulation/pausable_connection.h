// A connection as a process has it: the process can be paused, or killed.
#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "nsctl/connection.h"

namespace nsctl::simulation {

class PausableConnection final : public Clock,
                                 public Transport,
                                 public std::enable_shared_from_this<PausableConnection> {
 public:
  explicit PausableConnection(Connection inner) : inner_(std::move(inner)) {}

  Connection connection() { return {shared_from_this(), shared_from_this()}; }

  // Time goes on and what was sent is served, but the process hears and sends nothing.
  void Pause(Duration length);
  // The worst moment: it has decided on a write, and not yet sent it.
  void PauseAtNextWrite(Duration length) { pause_at_write_ = length; }
  // After kill -9 it sends nothing, not even its farewells.
  void Kill() { dead_ = true; }

  TimePoint Now() const override { return inner_.clock->Now(); }
  WallTime WallNow() const override { return inner_.clock->WallNow(); }
  Handle Schedule(Duration delay, std::function<void()> callback) override;
  void Post(std::function<void()> callback) override;
  Handle Send(Request request, ResponseHandler handler) override;

 private:
  struct Operation {
    Handle inner;
    bool cancelled = false;
  };

  static Handle Own(std::shared_ptr<Operation> operation);
  void WhenRunning(const std::weak_ptr<Operation>& operation, std::function<void()> step);
  void Resume();

  Connection inner_;
  bool dead_ = false;
  bool paused_ = false;
  Duration pause_at_write_{};
  std::deque<std::function<void()>> put_off_;
  Handle resumption_;
};

}  // namespace nsctl::simulation
