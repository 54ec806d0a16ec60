// Runs nsctl's calls on the calling thread, for a program that has no executor.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/connection.h"

namespace nsctl {

// A Connection whose strand is the thread that calls RunUntil or Wait. Between those calls, that
// thread may use the connection directly. Every copy of the connection and every Handle must be
// gone before the loop is.
class EventLoop {
 public:
  // Checks `cluster`; nothing is dialled before the first request.
  static absl::StatusOr<std::unique_ptr<EventLoop>> Open(const ClusterConfig& cluster);

  virtual ~EventLoop() = default;

  virtual const Connection& connection() const = 0;

  // The cluster, with the token or certificate that requests now carry in place of the file or the
  // plugin that it came from. A connection made from it runs nothing, and renews nothing. Empty
  // unless the loop came from Open.
  virtual ClusterConfig WithCredentialInHand() const { return {}; }

  // Runs callbacks until `done`, which is asked first and after each of them. With nothing to run
  // it waits, so Clock::Post from another thread wakes it. Do not call it from a callback.
  virtual void RunUntil(const std::function<bool()>& done) = 0;

  // Runs one call to its result. `start` takes the callback and returns the call's Handle:
  //   loop->Wait<absl::Status>([&](auto done) { return Call(loop->connection(), done); });
  template <typename Result, typename Start>
  Result Wait(Start start) {
    std::optional<Result> result;
    const Handle call = start([&result](Result value) { result.emplace(std::move(value)); });
    RunUntil([&result] { return result.has_value(); });
    return *std::move(result);
  }
};

}  // namespace nsctl
