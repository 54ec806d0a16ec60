// Sends every request: when the connection's RateLimiter lets it, and again when the server says
// Retry-After.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/callback.h"
#include "kube/api_error.h"
#include "kube/rate_limiter.h"
#include "nsctl/client_config.h"
#include "nsctl/connection.h"

namespace nsctl::kube {

// Takes the last moment at which a request may leave, or why it may not.
using Verdict = std::function<void(absl::StatusOr<TimePoint>)>;

// Asked after all queueing, just before each send, and again if connecting takes until after the
// time that it gave. It may allow the request before it returns, but may refuse only afterwards. A
// refusal ends the call unsent.
using Gate = std::function<Handle(Verdict)>;

// For a Gate: ends the call with Cancelled.
inline Handle Withhold(Clock& clock, Verdict verdict) {
  return clock.Schedule(Duration::zero(),
                        [verdict = std::move(verdict)] { verdict(absl::CancelledError()); });
}

struct Call {
  // Its timeout is replaced by the configured one, except on a watch.
  Request request;
  // As RBAC names it. Must be a literal.
  std::string_view verb = "get";
  // Of a delete: some types take the server longer.
  std::string resource;
  // The reply is a list, whose items are counted in Reply::items and not kept.
  bool counts_items = false;
  Priority priority;
  // Expected to be slow, so its latency says nothing about overload.
  bool expected_slow = false;
  Gate gate;
  // Takes a successful reply's body in place of Reply::body. An error ends the
  // call with that status. It must not cancel the call.
  std::function<absl::Status(std::string_view)> on_data;
};

struct Reply {
  // OK for a whole 2xx or 304 reply.
  absl::Status status;
  // head.status is 0 if no reply came.
  ResponseHead head;
  std::string body;
  // Of the last attempt, from when it left the queue.
  Duration latency{};
  // Under Call::counts_items.
  int items = 0;
};

inline bool SaysObjectIsGone(const Reply& reply) { return SaysObjectIsGone(reply.status); }

// Must outlive every Handle that it returns.
class ApiClient {
 public:
  // It counts as a controller's, unless `connection` is from RateLimiter::ForOneCall.
  ApiClient(Connection connection, const ClientConfig& config,
            std::function<void(const RequestFinished&)> on_finished = nullptr);

  // `done` runs once, and never before Send has returned.
  Handle Send(Call call, std::function<void(Reply)> done);

  // From `deadline` on, only the urgent lane is sent. A leader whose process was
  // paused must not act on what is queued before it notices that its lease ran out.
  void SetLeaseDeadline(TimePoint deadline) { lease_deadline_ = deadline; }

  // From now on, every call but a GET fails unsent.
  void RefuseWrites() { read_only_ = true; }

  // The new limits apply to every request that has not yet been sent.
  void SetLimits(double qps, int burst, int max_in_flight);

  RateLimiter& limiter() const { return limiter_; }
  const Connection& connection() const { return connection_; }
  Clock& clock() const { return *connection_.clock; }
  const ClientConfig& config() const { return limits_; }

 private:
  struct Pending;

  void Enqueue(Pending& pending);
  void Start(Pending& pending);
  void Transmit(Pending& pending, TimePoint send_by);
  void Receive(Pending& pending, std::string_view bytes);
  void End(Pending& pending, absl::Status status);
  static void Withdraw(Pending& pending);
  static void Deliver(Pending& pending, absl::Status status);

  Connection connection_;
  ClientConfig limits_;
  std::function<void(const RequestFinished&)> on_finished_;
  bool read_only_ = false;
  RateLimiter& limiter_ = *RateLimiter::Of(connection_, limits_).limiter;
  RateLimiter::Sender& sender_ = *RateLimiter::Of(connection_, limits_).sender;
  Handle membership_ = limiter_.Join(connection_.clock, sender_, limits_);
  TimePoint lease_deadline_ = TimePoint::max();
};

// Starts an `Operation` and hands its life to the returned Handle. The operation keeps its requests
// as Handles, so destroying it cancels them.
template <typename Operation, typename... Args>
Handle Launch(Args&&... args) {
  auto operation = std::make_shared<Operation>(std::forward<Args>(args)...);
  operation->Start();
  return Handle([operation] {});
}

}  // namespace nsctl::kube
