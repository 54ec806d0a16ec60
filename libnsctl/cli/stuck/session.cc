#include "session.h"

#include <fmt/format.h>

#include <array>

#include "../output.h"

namespace nsctl::cli {
namespace {

struct CountingTransport final : Transport {
  Handle Send(Request request, ResponseHandler handler) override {
    ++requests;
    if (!prints) return inner->Send(std::move(request), std::move(handler));
    constexpr std::array kMethods = {"GET", "POST", "PUT", "PATCH", "DELETE"};
    const std::string line = fmt::format(
        "{} {}: ", kMethods.at(static_cast<std::size_t>(request.method)), request.target);
    const auto answer = std::make_shared<std::string>("no reply");
    handler.on_head = [answer, next = std::move(handler.on_head)](const ResponseHead& head) {
      *answer = std::to_string(head.status);
      next(head);
    };
    handler.on_end = [answer, line, next = std::move(handler.on_end)](absl::Status status) {
      PrintNote(line + *answer);
      next(std::move(status));
    };
    return inner->Send(std::move(request), std::move(handler));
  }

  std::shared_ptr<Transport> inner;
  bool prints = false;
  std::int64_t requests = 0;
};

}  // namespace

absl::StatusOr<Session> Session::Open(const Invocation& invocation) {
  auto loop = EventLoop::Open(invocation.cluster);
  if (!loop.ok()) return loop.status();
  Session session;
  session.loop_ = *std::move(loop);
  session.connection_ = session.loop_->connection();
  const auto counting = std::make_shared<CountingTransport>();
  counting->inner = std::exchange(session.connection_.transport, counting);
  counting->prints = invocation.settings.log_level == LogLevel::kDebug;
  session.requests_ = &counting->requests;
  const ControllerConfig& config = invocation.settings.controller;
  session.options_ = {config.client, config.discovery.stateless_groups};
  return session;
}

}  // namespace nsctl::cli
