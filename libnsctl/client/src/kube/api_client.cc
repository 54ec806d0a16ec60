#include "kube/api_client.h"

#include <fmt/format.h>

#include <bit>
#include <optional>

#include "absl/strings/numbers.h"
#include "kube/list_reader.h"

namespace nsctl::kube {
namespace {

using std::chrono::seconds;

constexpr std::size_t kMaxBufferedReply = std::size_t{64} << 20;
constexpr std::size_t kMaxErrorReply = std::size_t{64} << 10;
constexpr int kMaxAttempts = 5;

// We outwait the server's own deadline, so that a write that we have given up on is not still
// running when the caller takes its next step.
constexpr seconds kDeadlineMargin{5};

bool Succeeded(int code) { return code / 100 == 2 || code == 304; }

std::optional<Duration> RetryDelay(const ResponseHead& head) {
  int delay = 0;
  const bool stated = absl::SimpleAtoi(head.retry_after, &delay);
  // A 504 has used up its time; the caller should ask for less.
  if (head.status != 429 && (!stated || head.status < 500 || head.status == 504)) return {};
  return seconds(std::clamp(delay, 1, 300));
}

Window::Sample SampleOf(const Call& call, const Reply& reply, bool throttled, TimePoint sent_at) {
  using enum Window::Signal;
  const int objects = call.counts_items && Succeeded(reply.head.status) ? reply.items : 1;
  // With few objects, the request's own time weighs too much to compare them with more.
  const auto magnitude = std::bit_width(static_cast<unsigned>(objects));
  return {.kind = fmt::format("{} {} {}", call.verb, call.resource, magnitude),
          .is_write = call.request.method != Method::kGet,
          .time_for_each = reply.latency / std::max(1, objects),
          .objects = std::max(1, objects),
          .signal = throttled                      ? kThrottled
                    : Succeeded(reply.head.status) ? kFine
                                                   : kFailed,
          .sent_at = sent_at};
}

}  // namespace

struct ApiClient::Pending {
  Lane lane() const { return call.priority.lane; }

  Call call;
  Done<Reply> done;
  Reply reply;
  ItemCounter counter;
  int attempts = 0;
  TimePoint queued_at;
  TimePoint sent_at;
  // Its place in line, and then in the window.
  Handle slot;
  Handle gate;
  // The request on the wire, or the wait before the next attempt.
  Handle activity;
};

ApiClient::ApiClient(Connection connection, const ClientConfig& config,
                     std::function<void(const RequestFinished&)> on_finished)
    : connection_(std::move(connection)), limits_(config), on_finished_(std::move(on_finished)) {}

void ApiClient::SetLimits(double qps, int burst, int max_in_flight) {
  limits_.qps = qps;
  limits_.burst = burst;
  limits_.max_in_flight = max_in_flight;
  membership_ = limiter_.Join(connection_.clock, sender_, limits_);
}

Handle ApiClient::Send(Call call, std::function<void(Reply)> done) {
  if (read_only_ && call.request.method != Method::kGet) {
    return clock().Schedule(Duration::zero(), [done = std::move(done)] {
      done({.status = absl::FailedPreconditionError("this client only reads")});
    });
  }
  Request& request = call.request;
  if (request.accept.empty()) request.accept = kJson;
  if (!request.body.empty() && request.content_type.empty()) request.content_type = kJson;
  request.is_urgent = call.priority.lane == Lane::kUrgent;
  if (!request.is_watch) {
    const auto timeout = std::chrono::ceil<seconds>(config().request_timeout);
    AddQuery(request.target, "timeout", std::to_string(timeout.count()) + "s");
    request.timeout = timeout + kDeadlineMargin;
  }
  if (!call.priority.work_began) {
    const bool is_shared = call.priority.lane == Lane::kAhead;
    call.priority.work_began = clock().Now() - (is_shared ? kHeadStart : Duration::zero());
  }
  auto pending = std::make_shared<Pending>();
  pending->call = std::move(call);
  pending->done = std::move(done);
  Enqueue(*pending);
  return Handle([pending] { Withdraw(*pending); });
}

void ApiClient::Enqueue(Pending& pending) {
  pending.queued_at = clock().Now();
  pending.slot = limiter_.Acquire(sender_, pending.call.priority, pending.call.resource,
                                  [this, &pending] { Start(pending); });
}

void ApiClient::Start(Pending& pending) {
  if (!pending.call.gate) return Transmit(pending, TimePoint::max());
  pending.gate = pending.call.gate([this, &pending](absl::StatusOr<TimePoint> send_by) {
    if (send_by.ok()) return Transmit(pending, *send_by);
    Withdraw(pending);
    Deliver(pending, send_by.status());
  });
}

void ApiClient::Transmit(Pending& pending, TimePoint send_by) {
  ++pending.attempts;
  pending.reply = {};
  pending.counter = {};
  pending.sent_at = clock().Now();
  const TimePoint deadline = pending.lane() == Lane::kUrgent ? TimePoint::max() : lease_deadline_;
  pending.call.request.send_by = std::min(send_by, deadline);
  if (pending.sent_at >= deadline) {
    pending.activity = clock().Schedule(Duration::zero(), [&pending] {
      Withdraw(pending);
      Deliver(pending, absl::UnavailableError("the leader's lease has run out"));
    });
    return;
  }
  pending.activity = connection_.transport->Send(
      pending.call.request,
      {.on_head = [&pending](const ResponseHead& head) { pending.reply.head = head; },
       .on_data = [this, &pending](std::string_view bytes) { Receive(pending, bytes); },
       .on_end = [this, &pending](absl::Status status) { End(pending, std::move(status)); }});
}

void ApiClient::Receive(Pending& pending, std::string_view bytes) {
  std::string& body = pending.reply.body;
  if (!Succeeded(pending.reply.head.status)) {
    body += bytes.substr(0, kMaxErrorReply - body.size());
  } else if (pending.call.counts_items) {
    pending.counter.Feed(bytes);
    pending.reply.items = pending.counter.count();
  } else if (pending.call.on_data) {
    if (auto status = pending.call.on_data(bytes); !status.ok()) End(pending, std::move(status));
  } else if (body.size() + bytes.size() > kMaxBufferedReply) {
    End(pending, absl::DataLossError("the reply is larger than 64 MiB"));
  } else {
    body += bytes;
  }
}

void ApiClient::End(Pending& pending, absl::Status status) {
  Withdraw(pending);
  Reply& reply = pending.reply;
  const int code = reply.head.status;
  if (code == 0 && absl::IsAborted(status)) {
    if (pending.attempts < kMaxAttempts) return Enqueue(pending);
    // To callers, Aborted means a conflict.
    status = absl::UnavailableError(status.message());
  }
  reply.latency = clock().Now() - pending.sent_at;
  if (status.ok() && !Succeeded(code)) {
    status = ErrorOfReply(pending.call.request.target, code, reply.body);
  }
  const bool throttled = SaysOverloaded(status);
  if (!pending.call.request.is_watch && (!pending.call.expected_slow || throttled)) {
    limiter_.Record(pending.call.resource,
                    SampleOf(pending.call, reply, throttled, pending.sent_at));
  }
  if (on_finished_) {
    on_finished_({.verb = std::string(pending.call.verb),
                  .code = code,
                  .limiter_wait = pending.sent_at - pending.queued_at,
                  .latency = reply.latency,
                  .concurrency_limit = limiter_.window()});
  }
  const std::optional<Duration> delay = RetryDelay(reply.head);
  if (!delay) return Deliver(pending, std::move(status));
  // The last wait is kept too, so that the caller's own retry cannot come early.
  pending.activity = clock().Schedule(*delay, [this, &pending, status] {
    if (pending.attempts < kMaxAttempts) return Enqueue(pending);
    Deliver(pending, status);
  });
}

void ApiClient::Withdraw(Pending& pending) {
  pending.gate.Reset();
  pending.activity.Reset();
  pending.slot.Reset();
}

void ApiClient::Deliver(Pending& pending, absl::Status status) {
  pending.reply.status = std::move(status);
  pending.done(std::move(pending.reply));
}

}  // namespace nsctl::kube
