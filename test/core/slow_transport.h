// Holds chosen requests up on their way to the fake apiserver.
#pragma once

#include <functional>
#include <memory>

#include "nsctl/connection.h"

namespace nsctl {

struct Delay {
  // Before the request leaves, and after that before it is served.
  Duration connecting{};
  Duration serving{};
};

class SlowTransport final : public Transport {
 public:
  using Rule = std::function<Delay(const Request&)>;

  SlowTransport(Connection inner, Rule rule) : inner_(std::move(inner)), rule_(std::move(rule)) {}

  Handle Send(Request request, ResponseHandler handler) override {
    const Delay delay = rule_(request);
    const auto fail = [&](Duration after, const absl::Status& status) {
      return inner_.clock->Schedule(after, [handler, status] { handler.on_end(status); });
    };
    if (inner_.clock->Now() + delay.connecting > request.send_by) {
      return fail(delay.connecting, absl::AbortedError("too late"));
    }
    if (delay.connecting + delay.serving >= request.timeout) {
      return fail(request.timeout, absl::DeadlineExceededError("timed out"));
    }
    // It has left in time, however late it is served.
    request.send_by = TimePoint::max();
    const auto step = std::make_shared<Handle>();
    *step = inner_.clock->Schedule(delay.connecting + delay.serving,
                                   [this, request, handler, next = step.get()] {
                                     *next = inner_.transport->Send(request, handler);
                                   });
    return Handle([step] { step->Reset(); });
  }

 private:
  Connection inner_;
  Rule rule_;
};

}  // namespace nsctl
