#include "tools/metered_transport.h"

#include <algorithm>
#include <memory>

namespace nsctl::tools {

MeteredTransport::MeteredTransport(Connection inner, const ClientConfig& limits, RequestTrace trace)
    : inner_(std::move(inner)),
      limits_(limits),
      trace_(std::move(trace)),
      tokens_(limits.burst),
      refilled_at_(inner_.clock->Now()) {}

Handle MeteredTransport::Send(Request request, ResponseHandler handler) {
  const Duration wait = ReserveToken();
  if (wait == Duration::zero()) return Forward(std::move(request), std::move(handler));
  auto steps = std::make_shared<std::pair<Handle, Handle>>();
  steps->first = inner_.clock->Schedule(
      wait, [this, sent = &steps->second, request = std::move(request),
             handler = std::move(handler)] { *sent = Forward(request, handler); });
  return Handle([steps] {});
}

Duration MeteredTransport::ReserveToken() {
  using Seconds = std::chrono::duration<double>;
  const TimePoint now = inner_.clock->Now();
  const Seconds elapsed = now - std::exchange(refilled_at_, now);
  tokens_ = std::min<double>(limits_.burst, tokens_ + elapsed.count() * limits_.qps) - 1;
  const Seconds wait(-tokens_ / limits_.qps);
  return std::chrono::floor<Duration>(std::clamp<Seconds>(wait, {}, std::chrono::hours(24)));
}

Handle MeteredTransport::Forward(Request request, ResponseHandler handler) {
  ++requests_;
  if (trace_) {
    auto code = std::make_shared<int>(0);
    handler.on_head = [code, next = std::move(handler.on_head)](const ResponseHead& head) {
      *code = head.status;
      next(head);
    };
    handler.on_end = [this, code, method = request.method, target = request.target,
                      next = std::move(handler.on_end)](absl::Status status) {
      trace_(method, target, *code);
      next(std::move(status));
    };
  }
  return inner_.transport->Send(std::move(request), std::move(handler));
}

}  // namespace nsctl::tools
