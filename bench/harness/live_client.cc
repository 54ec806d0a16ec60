#include "harness/live_client.h"

#include <exception>
#include <utility>

#include "base/status.h"
#include "harness/errors.h"

namespace nsctl::bench {
namespace {

std::unique_ptr<EventLoop> OpenLoop(const ClusterConfig& cluster) {
  auto loop = EventLoop::Open(cluster);
  if (!loop.ok()) throw BadInput(text::MessageOf(loop.status()));
  return *std::move(loop);
}

}  // namespace

LiveClient::LiveClient(const ClusterConfig& cluster, std::function<bool()> interrupted)
    : loop_(OpenLoop(cluster)),
      interrupted_(std::move(interrupted)),
      operations_(loop_->connection()) {
  KeepAwake();
}

// The loop asks whether it is interrupted only after a callback.
void LiveClient::KeepAwake() {
  operations_.After(std::chrono::milliseconds(100), [this] { KeepAwake(); });
}

void LiveClient::RunUntil(const std::function<bool()>& done) {
  bool interrupted = false;
  loop_->RunUntil([&] {
    interrupted = interrupted_();
    return interrupted || done();
  });
  if (interrupted) throw Interrupted();
}

void LiveClient::Pause(Duration delay) {
  bool over = false;
  const Handle timer = connection().clock->Schedule(delay, [&] { over = true; });
  RunUntil([&] { return over; });
}

void LiveClient::SendAll(std::size_t count, const std::function<Request(std::size_t)>& make,
                         const std::function<void(std::size_t, const Reply&)>& on_reply) {
  constexpr int kParallelRequests = 16;
  int in_flight = 0;
  std::exception_ptr failure;
  for (std::size_t i = 0; i < count; ++i) {
    loop_->RunUntil([&] { return in_flight < kParallelRequests; });
    if (!failure && interrupted_()) failure = std::make_exception_ptr(Interrupted());
    if (failure) break;
    ++in_flight;
    operations_.SendUntilAdmitted(make(i), [&, i](const Reply& reply) {
      --in_flight;
      try {
        on_reply(i, reply);
      } catch (const std::exception&) {
        if (!failure) failure = std::current_exception();
      }
    });
  }
  loop_->RunUntil([&] { return in_flight == 0; });
  if (failure) std::rethrow_exception(failure);
}

Reply LiveClient::Send(const Request& request) {
  Reply result;
  SendAll(
      1, [&](std::size_t) { return request; },
      [&](std::size_t, const Reply& reply) { result = reply; });
  return result;
}

}  // namespace nsctl::bench
