// Sends every request: in order of priority, within the limits, and again when
// the server says Retry-After.
#pragma once

#include <array>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "kube/limiter.h"
#include "nsctl/config.h"
#include "nsctl/connection.h"
#include "nsctl/observer.h"

namespace nsctl::kube {

// In order of priority.
enum class Lane {
  // Needs a token but no slot, so it can run on behalf of requests that hold
  // all the slots: watches, identity checks, the lease.
  kUrgent,
  kRead,
  kDelete,
  // Retries and huge collections. Never takes more than half of the slots, or
  // the last half of the burst.
  kBackground,
};

// Takes the last moment at which a request may leave, or why it may not.
using Verdict = std::function<void(absl::StatusOr<TimePoint>)>;

// Asked after all queueing, right before each send, and again if connecting
// outlasts its verdict. It may pass at once, but must fail only later; a failure
// ends the call unsent.
using Gate = std::function<Handle(Verdict)>;

struct Call {
  // Its timeout is replaced by the configured one, except on a watch.
  Request request;
  // As RBAC names it. Must be a literal.
  std::string_view verb = "get";
  Lane lane = Lane::kRead;
  // Expected to be slow, so its latency says nothing about overload.
  bool bulk = false;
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
};

// A 404 from the apiserver itself, and not from a proxy in front of it.
bool SaysObjectIsGone(const Reply& reply);

// Must outlive every Handle that it returns.
class ApiClient {
 public:
  ApiClient(Connection connection, const ClientConfig& config, Observer* observer = nullptr);

  // `done` runs once, and never before Send has returned.
  Handle Send(Call call, std::function<void(Reply)> done);

  // From `deadline` on, only the urgent lane is sent. A leader whose process was
  // paused must not act on what is queued before it notices that its lease ran out.
  void SetMandate(TimePoint deadline) { mandate_ = deadline; }

  Clock& clock() const { return *connection_.clock; }
  const ClientConfig& config() const { return config_; }

 private:
  struct Exchange;

  void Enqueue(Exchange& exchange);
  void PumpAfter(Duration delay);
  void Pump();
  bool HasSlot(Lane lane) const;
  void Start(Exchange& exchange);
  void Transmit(Exchange& exchange, TimePoint send_by);
  void Receive(Exchange& exchange, std::string_view bytes);
  void End(Exchange& exchange, absl::Status status);
  void Withdraw(Exchange& exchange);
  void Deliver(Exchange& exchange, absl::Status status);

  Connection connection_;
  ClientConfig config_;
  Observer* observer_;
  TokenBucket tokens_;
  AdaptiveLimit concurrency_;
  SlowStart slow_start_;
  std::array<std::list<Exchange*>, 4> queues_;
  int in_flight_ = 0;
  int background_in_flight_ = 0;
  TimePoint mandate_ = TimePoint::max();
  TimePoint pump_at_ = TimePoint::max();
  Handle pump_;
};

// Starts an `Operation` and hands its life to the returned Handle. The
// operation holds its requests as Handles, so destroying it cancels them.
template <typename Operation, typename... Args>
Handle Launch(Args&&... args) {
  auto operation = std::make_shared<Operation>(std::forward<Args>(args)...);
  operation->Start();
  return Handle([operation] {});
}

// Calls `done`, which may destroy the object that holds it: touch nothing afterwards.
template <typename Callback, typename Result>
void Complete(Callback& done, Result&& result) {
  std::exchange(done, nullptr)(std::forward<Result>(result));
}

}  // namespace nsctl::kube
