// A command's one connection: one login, one rate limit, and a count of its requests.
#pragma once

#include <cstdint>
#include <memory>

#include "../command.h"
#include "nsctl/blocking.h"
#include "nsctl/inspection.h"

namespace nsctl::cli {

class Session {
 public:
  // Under --log-level=debug it prints each request.
  static absl::StatusOr<Session> Open(const Invocation& invocation);

  const Connection& connection() const { return connection_; }
  const InspectOptions& options() const { return options_; }
  std::int64_t requests() const { return *requests_; }
  ClusterConfig WithCredentialInHand() const { return loop_->WithCredentialInHand(); }

  // Makes one of the library's calls, with `args` between its connection and its callback.
  template <typename Result, typename... Params, typename... Args>
  absl::StatusOr<Result> Call(Handle (*call)(Connection, Params...), const Args&... args) const {
    return loop_->Wait<absl::StatusOr<Result>>(
        [&](auto done) { return call(connection_, args..., done); });
  }

 private:
  std::unique_ptr<EventLoop> loop_;
  Connection connection_;
  InspectOptions options_;
  const std::int64_t* requests_ = nullptr;
};

}  // namespace nsctl::cli
