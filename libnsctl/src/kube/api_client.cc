#include "kube/api_client.h"

#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "kube/reader.h"

namespace nsctl::kube {
namespace {

using std::chrono::seconds;

constexpr std::size_t kMaxBufferedReply = std::size_t{64} << 20;
constexpr std::size_t kMaxErrorReply = std::size_t{64} << 10;
constexpr int kMaxAttempts = 5;

// We outwait the server's own deadline, so a delete that we have given up on is
// not still running when its namespace is finalized and the name reused.
constexpr seconds kDeadlineMargin{5};

bool Succeeded(int code) { return code / 100 == 2 || code == 304; }

std::optional<Duration> RetryDelay(const ResponseHead& head) {
  int delay = 0;
  const bool stated = absl::SimpleAtoi(head.retry_after, &delay);
  // A 504 has used up its time; the caller should ask for less.
  if (head.status != 429 && (!stated || head.status < 500 || head.status == 504)) return {};
  return seconds(std::clamp(delay, 1, 300));
}

}  // namespace

bool SaysObjectIsGone(const Reply& reply) {
  return absl::IsNotFound(reply.status) && Reader().StatusMessage(reply.body).has_value();
}

struct ApiClient::Exchange {
  Call call;
  std::function<void(Reply)> done;
  Reply reply;
  int attempts = 0;
  TimePoint queued_at;
  TimePoint sent_at;
  std::optional<std::list<Exchange*>::iterator> place_in_queue;
  bool holds_slot = false;
  Handle gate;
  // The request on the wire, or the wait before the next attempt.
  Handle activity;
};

ApiClient::ApiClient(Connection connection, const ClientConfig& config, Observer* observer)
    : connection_(std::move(connection)),
      config_(config),
      observer_(observer),
      tokens_(config.qps, config.burst, clock().Now()),
      concurrency_(config.max_in_flight) {}

Handle ApiClient::Send(Call call, std::function<void(Reply)> done) {
  Request& request = call.request;
  if (request.accept.empty()) request.accept = kJson;
  if (!request.body.empty() && request.content_type.empty()) request.content_type = kJson;
  if (!request.is_watch) {
    const auto timeout = std::chrono::ceil<seconds>(config_.request_timeout);
    AddQuery(request.target, "timeout", std::to_string(timeout.count()) + "s");
    request.timeout = timeout + kDeadlineMargin;
  }
  auto exchange = std::make_shared<Exchange>();
  exchange->call = std::move(call);
  exchange->done = std::move(done);
  Enqueue(*exchange);
  return Handle([this, exchange] { Withdraw(*exchange); });
}

void ApiClient::Enqueue(Exchange& exchange) {
  auto& queue = queues_[static_cast<std::size_t>(exchange.call.lane)];
  exchange.queued_at = clock().Now();
  exchange.place_in_queue = queue.insert(queue.end(), &exchange);
  if (HasSlot(exchange.call.lane)) PumpAfter(Duration::zero());
}

// Pumping is always deferred: cancelling one of a namespace's requests must not
// send the next, which is about to be cancelled too.
void ApiClient::PumpAfter(Duration delay) {
  const TimePoint at = clock().Now() + delay;
  if (at >= pump_at_) return;
  pump_at_ = at;
  pump_ = clock().Schedule(delay, [this] {
    pump_at_ = TimePoint::max();
    Pump();
  });
}

bool ApiClient::HasSlot(Lane lane) const {
  if (lane == Lane::kUrgent) return true;
  const int limit = concurrency_.limit();
  return in_flight_ < limit &&
         (lane != Lane::kBackground || background_in_flight_ < std::max(1, limit / 2));
}

void ApiClient::Pump() {
  for (auto& queue : queues_) {
    while (!queue.empty()) {
      Exchange& next = *queue.front();
      if (!HasSlot(next.call.lane)) return;
      if (next.call.lane != Lane::kUrgent) {
        // Background requests must not take the narrow start from fresh ones.
        const int used =
            in_flight_ - (next.call.lane == Lane::kBackground ? 0 : background_in_flight_);
        const Duration wait =
            used < slow_start_.limit() ? Duration::zero() : slow_start_.Press(clock().Now());
        if (wait > Duration::zero()) return PumpAfter(wait);
        slow_start_.RecordSend(clock().Now());
      }
      const double reserve = next.call.lane == Lane::kBackground ? 0.5 : 0;
      if (const Duration wait = tokens_.Take(clock().Now(), reserve); wait > Duration::zero()) {
        return PumpAfter(wait);
      }
      queue.pop_front();
      next.place_in_queue.reset();
      Start(next);
    }
  }
  slow_start_.Relax();
}

void ApiClient::Start(Exchange& exchange) {
  if (exchange.call.lane != Lane::kUrgent) {
    exchange.holds_slot = true;
    ++in_flight_;
    if (exchange.call.lane == Lane::kBackground) ++background_in_flight_;
  }
  if (!exchange.call.gate) return Transmit(exchange, TimePoint::max());
  exchange.gate = exchange.call.gate([this, &exchange](absl::StatusOr<TimePoint> send_by) {
    if (send_by.ok()) return Transmit(exchange, *send_by);
    Withdraw(exchange);
    Deliver(exchange, send_by.status());
  });
}

void ApiClient::Transmit(Exchange& exchange, TimePoint send_by) {
  ++exchange.attempts;
  exchange.reply = {};
  exchange.sent_at = clock().Now();
  const TimePoint mandate = exchange.call.lane == Lane::kUrgent ? TimePoint::max() : mandate_;
  exchange.call.request.send_by = std::min(send_by, mandate);
  if (exchange.sent_at >= mandate) {
    exchange.activity = clock().Schedule(Duration::zero(), [this, &exchange] {
      Withdraw(exchange);
      Deliver(exchange, absl::UnavailableError("the leader's lease has run out"));
    });
    return;
  }
  exchange.activity = connection_.transport->Send(
      exchange.call.request,
      {.on_head = [&exchange](const ResponseHead& head) { exchange.reply.head = head; },
       .on_data = [this, &exchange](std::string_view bytes) { Receive(exchange, bytes); },
       .on_end = [this, &exchange](absl::Status status) { End(exchange, std::move(status)); }});
}

void ApiClient::Receive(Exchange& exchange, std::string_view bytes) {
  std::string& body = exchange.reply.body;
  if (!Succeeded(exchange.reply.head.status)) {
    body += bytes.substr(0, kMaxErrorReply - body.size());
  } else if (exchange.call.on_data) {
    if (auto status = exchange.call.on_data(bytes); !status.ok()) End(exchange, std::move(status));
  } else if (body.size() + bytes.size() > kMaxBufferedReply) {
    End(exchange, absl::DataLossError("the reply is larger than 64 MiB"));
  } else {
    body += bytes;
  }
}

void ApiClient::End(Exchange& exchange, absl::Status status) {
  Withdraw(exchange);
  Reply& reply = exchange.reply;
  const int code = reply.head.status;
  if (code == 0 && absl::IsAborted(status)) {
    if (exchange.attempts < kMaxAttempts) return Enqueue(exchange);
    // To callers, Aborted means a conflict.
    status = absl::UnavailableError(status.message());
  }
  reply.latency = clock().Now() - exchange.sent_at;
  using Signal = AdaptiveLimit::Signal;
  Signal signal = reply.latency > config_.slow_request ? Signal::kSlow : Signal::kFine;
  if (status.ok() && !Succeeded(code)) {
    const std::optional<std::string> message = Reader().StatusMessage(reply.body);
    status = HttpError(code, message.value_or(std::string(absl::StripAsciiWhitespace(reply.body))));
    // One type's cache that cannot start is no sign of overload.
    if (code == 429 && message.value_or("").find("initializing") == std::string::npos) {
      signal = Signal::kThrottled;
    }
  }
  if (config_.adaptive_concurrency && !exchange.call.request.is_watch &&
      (!exchange.call.bulk || signal == Signal::kThrottled)) {
    concurrency_.Record(signal);
  }
  if (observer_ != nullptr) {
    observer_->OnRequestFinished({.verb = std::string(exchange.call.verb),
                                  .code = code,
                                  .limiter_wait = exchange.sent_at - exchange.queued_at,
                                  .latency = reply.latency,
                                  .concurrency_limit = concurrency_.limit()});
  }
  const std::optional<Duration> delay = RetryDelay(reply.head);
  if (!delay) return Deliver(exchange, std::move(status));
  // The last wait is kept too, so that the caller's own retry cannot come early.
  exchange.activity = clock().Schedule(*delay, [this, &exchange, status] {
    if (exchange.attempts < kMaxAttempts) return Enqueue(exchange);
    Deliver(exchange, status);
  });
}

void ApiClient::Withdraw(Exchange& exchange) {
  exchange.gate.Reset();
  exchange.activity.Reset();
  if (const auto place = std::exchange(exchange.place_in_queue, std::nullopt)) {
    queues_[static_cast<std::size_t>(exchange.call.lane)].erase(*place);
  }
  if (std::exchange(exchange.holds_slot, false)) {
    --in_flight_;
    if (exchange.call.lane == Lane::kBackground) --background_in_flight_;
    if (std::ranges::any_of(queues_, [](const auto& queue) { return !queue.empty(); })) {
      PumpAfter(Duration::zero());
    }
  }
}

void ApiClient::Deliver(Exchange& exchange, absl::Status status) {
  exchange.reply.status = std::move(status);
  Complete(exchange.done, std::move(exchange.reply));
}

}  // namespace nsctl::kube
