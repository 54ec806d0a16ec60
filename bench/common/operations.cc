#include "common/operations.h"

namespace nsctl::bench {

void Operations::After(Duration delay, std::function<void()> callback) {
  const auto slot = handles_.emplace(handles_.end());
  *slot = connection_.clock->Schedule(delay, [this, slot, callback = std::move(callback)] {
    callback();
    handles_.erase(slot);
  });
}

void Operations::Send(Request request, std::function<void(Reply)> done) {
  const auto slot = handles_.emplace(handles_.end());
  *slot = SendAsync(*connection_.transport, std::move(request),
                    [this, slot, done = std::move(done)](Reply reply) {
                      done(std::move(reply));
                      handles_.erase(slot);
                    });
}

void Operations::SendUntilAdmitted(const Request& request, const std::function<void(Reply)>& done,
                                   int retries_left) {
  Send(request, [=, this](Reply reply) {
    if (reply.status != 429 || retries_left == 0) return done(std::move(reply));
    After(std::chrono::seconds(1),
          [=, this] { SendUntilAdmitted(request, done, retries_left - 1); });
  });
}

}  // namespace nsctl::bench
