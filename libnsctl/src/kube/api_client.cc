#include "kube/api_client.h"

#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "kube/ceiling.h"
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

struct ApiClient::Pending {
  Lane lane() const { return call.priority.lane; }
  bool IsQuickWrite() const { return IsQuick(lane()) && call.request.method != Method::kGet; }

  Call call;
  Done<Reply> done;
  Reply reply;
  int attempts = 0;
  TimePoint queued_at;
  TimePoint sent_at;
  std::optional<Queue::iterator> place_in_queue;
  bool holds_slot = false;
  // As it left the queue.
  Steering::Sample load;
  Handle gate;
  // The request on the wire, or the wait before the next attempt.
  Handle activity;
};

ApiClient::ApiClient(Connection connection, const ClientConfig& config, Observer* observer)
    : connection_(std::move(connection)),
      config_(config),
      observer_(observer),
      tokens_(config.qps, config.burst, clock().Now()),
      window_(Ceiling(config_, steering_.size())) {}

void ApiClient::SetLimits(double qps, int burst, int max_in_flight) {
  config_.qps = qps;
  config_.burst = burst;
  config_.max_in_flight = max_in_flight;
  tokens_.SetRate(qps, burst, clock().Now());
  window_.SetCeiling(Ceiling(config_, steering_.size()));
  PumpAfter(Duration::zero());
}

int ApiClient::MostQuickWrites() const {
  return config_.adaptive_concurrency ? std::min(steering_.size(), window()) : window();
}

Handle ApiClient::Send(Call call, std::function<void(Reply)> done) {
  Request& request = call.request;
  if (request.accept.empty()) request.accept = kJson;
  if (!request.body.empty() && request.content_type.empty()) request.content_type = kJson;
  if (!request.is_watch) {
    const auto timeout = std::chrono::ceil<seconds>(config_.request_timeout);
    AddQuery(request.target, "timeout", std::to_string(timeout.count()) + "s");
    request.timeout = timeout + kDeadlineMargin;
  }
  if (!call.priority.work_began) call.priority.work_began = clock().Now();
  auto pending = std::make_shared<Pending>();
  pending->call = std::move(call);
  pending->done = std::move(done);
  Enqueue(*pending);
  return Handle([this, pending] { Withdraw(*pending); });
}

bool ApiClient::HasBacklog(Lane lane, TimePoint time) const {
  const Queue& queue = queues_[IndexOf(lane)];
  return !queue.empty() && queue.begin()->first <= time;
}

void ApiClient::Enqueue(Pending& pending) {
  pending.queued_at = clock().Now();
  pending.place_in_queue =
      queues_[IndexOf(pending.lane())].emplace(*pending.call.priority.work_began, &pending);
  if (NextLane()) PumpAfter(Duration::zero());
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

std::optional<Lane> ApiClient::NextLane() const {
  std::bitset<kLanes> waiting;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    const Queue& queue = queues_[lane];
    waiting[lane] = !queue.empty() &&
                    (quick_writes_ < MostQuickWrites() || !queue.begin()->second->IsQuickWrite());
  }
  return shares_.Next(waiting, window_.size());
}

void ApiClient::Pump() {
  while (const std::optional<Lane> lane = NextLane()) {
    const TimePoint now = clock().Now();
    if (*lane != Lane::kUrgent) {
      // Long requests must not take the narrow start from small ones.
      const bool full = shares_.slots(*lane) >= slow_start_.limit();
      const Duration wait = full ? slow_start_.Press(now) : Duration::zero();
      if (wait > Duration::zero()) return PumpAfter(wait);
      slow_start_.RecordSend(now);
    }
    if (const Duration wait = tokens_.Take(now); wait > Duration::zero()) return PumpAfter(wait);
    Queue& queue = queues_[IndexOf(*lane)];
    Start(*queue.extract(queue.begin()).mapped());
  }
  if (std::ranges::all_of(queues_, &Queue::empty)) slow_start_.Relax();
}

void ApiClient::Start(Pending& pending) {
  pending.place_in_queue.reset();
  pending.holds_slot = true;
  shares_.TakeSlot(pending.lane());
  quick_writes_ += pending.IsQuickWrite() ? 1 : 0;
  // Those still queued are about to join it, as far as they may.
  const int allowed =
      std::min(pending.IsQuickWrite() ? MostQuickWrites() : window(), slow_start_.limit());
  const auto wanted = shares_.slots() + std::ssize(queues_[IndexOf(pending.lane())]);
  pending.load = {
      .verb = pending.call.verb,
      .in_flight = std::max<int>(shares_.slots(), std::min<std::int64_t>(wanted, allowed)),
      .limited = wanted >= allowed && !IsOutOfTokens()};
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
  pending.sent_at = clock().Now();
  const TimePoint deadline = pending.lane() == Lane::kUrgent ? TimePoint::max() : lease_deadline_;
  pending.call.request.send_by = std::min(send_by, deadline);
  if (pending.sent_at >= deadline) {
    pending.activity = clock().Schedule(Duration::zero(), [this, &pending] {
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
  bool throttled = false;
  if (status.ok() && !Succeeded(code)) {
    const std::optional<std::string> message = Reader().StatusMessage(reply.body);
    status = HttpError(code, message.value_or(std::string(absl::StripAsciiWhitespace(reply.body))));
    // One type's cache that cannot start is no sign of overload.
    throttled = code == 429 && message.value_or("").find("initializing") == std::string::npos;
  }
  RecordLoad(pending, throttled);
  if (observer_ != nullptr) {
    observer_->OnRequestFinished({.verb = std::string(pending.call.verb),
                                  .code = code,
                                  .limiter_wait = pending.sent_at - pending.queued_at,
                                  .latency = reply.latency,
                                  .concurrency_limit = MostQuickWrites()});
  }
  const std::optional<Duration> delay = RetryDelay(reply.head);
  if (!delay) return Deliver(pending, std::move(status));
  // The last wait is kept too, so that the caller's own retry cannot come early.
  pending.activity = clock().Schedule(*delay, [this, &pending, status] {
    if (pending.attempts < kMaxAttempts) return Enqueue(pending);
    Deliver(pending, status);
  });
}

void ApiClient::RecordLoad(const Pending& pending, bool throttled) {
  if (pending.call.request.is_watch || (pending.call.expected_slow && !throttled)) return;
  const Duration took = pending.reply.latency;
  if (Succeeded(pending.reply.head.status)) latency_ = (7 * latency_.value_or(took) + took) / 8;
  if (!config_.adaptive_concurrency) return;
  if (Succeeded(pending.reply.head.status)) {
    Steering::Sample sample = pending.load;
    sample.latency = took;
    steering_.Record(sample, clock().Now());
    window_.SetCeiling(Ceiling(config_, steering_.size()));
  }
  using enum Window::Signal;
  const Window::Signal pace = took > config_.slow_request ? kSlow : kFine;
  window_.Record(throttled ? kThrottled : pace, pending.sent_at, clock().Now());
}

void ApiClient::Withdraw(Pending& pending) {
  pending.gate.Reset();
  pending.activity.Reset();
  if (const auto place = std::exchange(pending.place_in_queue, std::nullopt)) {
    queues_[IndexOf(pending.lane())].erase(*place);
  }
  if (std::exchange(pending.holds_slot, false)) {
    shares_.FreeSlot(pending.lane());
    quick_writes_ -= pending.IsQuickWrite() ? 1 : 0;
    if (!std::ranges::all_of(queues_, &Queue::empty)) PumpAfter(Duration::zero());
  }
}

void ApiClient::Deliver(Pending& pending, absl::Status status) {
  pending.reply.status = std::move(status);
  pending.done(std::move(pending.reply));
}

}  // namespace nsctl::kube
