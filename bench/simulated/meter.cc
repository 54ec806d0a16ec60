#include "simulated/meter.h"

#include <ctime>
#include <utility>

namespace nsctl::bench {
namespace {

Duration ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

template <typename... Args>
std::function<void(Args...)> Timed(std::shared_ptr<Duration> busy,
                                   std::function<void(Args...)> callback) {
  return [busy = std::move(busy), callback = std::move(callback)](Args... args) {
    // The callback may destroy this closure.
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization)
    const std::shared_ptr<Duration> total = busy;
    const Running controller(Running::Side::kOther);
    const Duration start = ThreadCpuTime();
    callback(std::forward<Args>(args)...);
    *total += ThreadCpuTime() - start;
  };
}

class MeteredConnection final : public Clock, public Transport {
 public:
  MeteredConnection(Connection inner, std::shared_ptr<Duration> busy)
      : inner_(std::move(inner)), busy_(std::move(busy)) {}

  TimePoint Now() const override { return inner_.clock->Now(); }
  WallTime WallNow() const override { return inner_.clock->WallNow(); }
  Handle Schedule(Duration delay, std::function<void()> callback) override {
    return inner_.clock->Schedule(delay, Timed(busy_, std::move(callback)));
  }
  void Post(std::function<void()> callback) override {
    inner_.clock->Post(Timed(busy_, std::move(callback)));
  }

  Handle Send(Request request, ResponseHandler handler) override {
    const Running fake(Running::Side::kFake);
    const Duration start = ThreadCpuTime();
    Handle handle =
        inner_.transport->Send(std::move(request), {Timed(busy_, std::move(handler.on_head)),
                                                    Timed(busy_, std::move(handler.on_data)),
                                                    Timed(busy_, std::move(handler.on_end))});
    *busy_ -= ThreadCpuTime() - start;
    return handle;
  }

 private:
  Connection inner_;
  std::shared_ptr<Duration> busy_;
};

}  // namespace

Connection Metered(Connection inner, std::shared_ptr<Duration> busy) {
  const auto metered = std::make_shared<MeteredConnection>(std::move(inner), std::move(busy));
  return {metered, metered};
}

}  // namespace nsctl::bench
