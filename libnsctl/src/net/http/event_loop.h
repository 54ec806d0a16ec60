// A connection with a private io_context, for callers that have no executor.
#pragma once

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/connection.h"

namespace nsctl::http {

// The thread that calls RunUntil is the strand. Between calls, that thread may
// use the connection directly. Every copy of the connection and every Handle
// must be gone before the loop is.
class EventLoop {
 public:
  static absl::StatusOr<std::unique_ptr<EventLoop>> Open(const ClusterConfig& cluster);

  virtual ~EventLoop() = default;

  virtual const Connection& connection() const = 0;

  // Runs callbacks until `done`, which is asked first and after each of them.
  // With nothing to run it waits, so Clock::Post from another thread wakes it.
  virtual void RunUntil(const std::function<bool()>& done) = 0;
};

}  // namespace nsctl::http
