// The two seams between nsctl and the world: a clock and a transport.
//
// Most programs never touch these types: they pass a ClusterConfig to
// Controller::Start. Implement or wrap them to run nsctl in virtual time, to
// inject faults or to trace its requests.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"

namespace nsctl {

using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::system_clock::time_point;

// Owns an operation in progress. Once the handle is destroyed, reset or
// assigned over, no callback of that operation starts. That may happen inside
// one of those callbacks, or after the operation has ended. Use a handle only
// on the strand of the Clock that it came from.
class [[nodiscard]] Handle {
 public:
  Handle() = default;
  explicit Handle(std::function<void()> cancel) : cancel_(std::move(cancel)) {}
  Handle(Handle&& other) noexcept : cancel_(std::exchange(other.cancel_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    const Handle replaced(std::exchange(cancel_, std::exchange(other.cancel_, nullptr)));
    return *this;
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { Reset(); }

  void Reset() {
    if (const auto cancel = std::exchange(cancel_, nullptr)) cancel();
  }

 private:
  std::function<void()> cancel_;
};

// Time, and the strand: callbacks of a Clock and of its Transport never overlap.
class Clock {
 public:
  virtual ~Clock() = default;

  // Monotonic. Every wait that safety depends on is counted on it.
  virtual TimePoint Now() const = 0;

  // Calendar time, for timestamps that are written or shown. It may jump.
  virtual WallTime WallNow() const = 0;

  // Runs `callback` on the strand after `delay`, never before this call has
  // returned. Call it on the strand.
  virtual Handle Schedule(Duration delay, std::function<void()> callback) = 0;

  // Runs `callback` on the strand soon, in posting order. Call it from any thread.
  virtual void Post(std::function<void()> callback) = 0;
};

enum class Method { kGet, kPost, kPut, kPatch, kDelete };

struct Request {
  Method method = Method::kGet;
  // Path and query, already percent-encoded: "/api/v1/pods?limit=1".
  std::string target;
  // Headers; an empty one is not sent.
  std::string accept;
  std::string content_type;
  std::string if_none_match;
  std::string body;
  // Time allowed from Send to the last byte of the reply. A request that runs
  // out of time may still have taken effect.
  Duration timeout = std::chrono::seconds(30);
  // A watch gets a connection of its own, outside the pool's bound.
  bool is_watch = false;
  // If a credential and a connection are not ready by this time on the Clock,
  // nothing is sent, and the request ends with Aborted.
  TimePoint send_by = TimePoint::max();

  // Unless empty, the user to impersonate, in place of ClusterConfig::impersonate.
  std::string as_user;

  // It does not wait for a connection to come free, but opens one more.
  bool is_urgent = false;
};

struct ResponseHead {
  int status = 0;
  // Headers as received; empty when absent.
  std::string content_type;
  std::string etag;
  std::string retry_after;
  // The server's clock, in whole seconds, from the Date header.
  std::optional<WallTime> date;
};

// Receives one reply: on_head at most once, then on_data for each piece of the
// body, split anywhere, then on_end exactly once. All three must be set.
struct ResponseHandler {
  std::function<void(const ResponseHead&)> on_head;
  std::function<void(std::string_view)> on_data;
  // OK means that the whole reply arrived, whatever its HTTP status. Otherwise
  // DeadlineExceeded (timeout), Unauthenticated (no credential could be had),
  // FailedPrecondition (the server's certificate was refused), Aborted (too
  // late for `send_by`) or Unavailable.
  std::function<void(absl::Status)> on_end;
};

// Carries requests to one apiserver, and authenticates them.
class Transport {
 public:
  virtual ~Transport() = default;

  // Call it on the strand. No callback runs before it has returned. Only a GET
  // may be sent twice (when a kept-alive connection turns out to be closed):
  // whether a write is still wanted is for the caller to decide.
  virtual Handle Send(Request request, ResponseHandler handler) = 0;
};

// A way to one cluster. Copies share it, and it closes with the last of them.
// Get one from Connect (nsctl/asio.h) or from the fake apiserver.
struct Connection {
  std::shared_ptr<Clock> clock;
  std::shared_ptr<Transport> transport;

  // Not for use by name. Controllers and calls on copies of one connection wait in one line. A
  // controller's `qps`, `burst` and `max_in_flight` bound them all, and a call's bound that call.
  std::shared_ptr<std::shared_ptr<void>> shared_limits = std::make_shared<std::shared_ptr<void>>();
};

}  // namespace nsctl
