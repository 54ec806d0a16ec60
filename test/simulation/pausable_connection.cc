#include "simulation/pausable_connection.h"

namespace nsctl::simulation {

void PausableConnection::Pause(Duration length) {
  if (std::exchange(paused_, true)) return;
  resumption_ = inner_.clock->Schedule(length, [this] { Resume(); });
}

void PausableConnection::Resume() {
  const auto self = shared_from_this();
  paused_ = false;
  while (!paused_ && !put_off_.empty()) {
    const std::function<void()> step = std::move(put_off_.front());
    put_off_.pop_front();
    step();
  }
}

Handle PausableConnection::Own(std::shared_ptr<Operation> operation) {
  return Handle([operation = std::move(operation)] {
    operation->cancelled = true;
    operation->inner.Reset();
  });
}

void PausableConnection::WhenRunning(const std::weak_ptr<Operation>& operation,
                                     std::function<void()> step) {
  if (!paused_) return step();
  put_off_.emplace_back([operation, step = std::move(step)] {
    const auto alive = operation.lock();
    if (alive && !alive->cancelled) step();
  });
}

Handle PausableConnection::Schedule(Duration delay, std::function<void()> callback) {
  const auto operation = std::make_shared<Operation>();
  operation->inner = inner_.clock->Schedule(
      delay, [this, weak = std::weak_ptr(operation), callback = std::move(callback)]() mutable {
        WhenRunning(weak, std::move(callback));
      });
  return Own(operation);
}

void PausableConnection::Post(std::function<void()> callback) {
  inner_.clock->Post([self = shared_from_this(), callback = std::move(callback)] {
    self->paused_ ? self->put_off_.push_back(callback) : callback();
  });
}

Handle PausableConnection::Send(Request request, ResponseHandler handler) {
  if (dead_) return {};
  if (request.method != Method::kGet && pause_at_write_ > Duration::zero())
    Pause(std::exchange(pause_at_write_, Duration::zero()));

  const auto operation = std::make_shared<Operation>();
  const std::weak_ptr weak = operation;
  const auto own = std::make_shared<ResponseHandler>(std::move(handler));
  ResponseHandler relay;
  relay.on_head = [this, weak, own](const ResponseHead& head) {
    WhenRunning(weak, [own, head] { own->on_head(head); });
  };
  relay.on_data = [this, weak, own](std::string_view data) {
    if (!paused_) return own->on_data(data);
    WhenRunning(weak, [own, copy = std::string(data)] { own->on_data(copy); });
  };
  relay.on_end = [this, weak, own](const absl::Status& status) {
    WhenRunning(weak, [own, status] { own->on_end(status); });
  };
  WhenRunning(weak, [this, weak, request = std::move(request), relay = std::move(relay)]() mutable {
    if (!dead_) weak.lock()->inner = inner_.transport->Send(std::move(request), std::move(relay));
  });
  return Own(operation);
}

}  // namespace nsctl::simulation
