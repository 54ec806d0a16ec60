// Requests and timers that end by themselves.
#pragma once

#include <functional>
#include <list>
#include <utility>

#include "common/request.h"
#include "nsctl/connection.h"

namespace nsctl::bench {

// Keeps each operation's handle until it ends. Destroying this cancels the rest.
class Operations {
 public:
  explicit Operations(Connection connection) : connection_(std::move(connection)) {}

  const Connection& connection() const { return connection_; }
  TimePoint Now() const { return connection_.clock->Now(); }

  void After(Duration delay, std::function<void()> callback);
  void Send(Request request, std::function<void(Reply)> done);
  // Sends it again after a 429, several times if need be.
  void SendUntilAdmitted(const Request& request, const std::function<void(Reply)>& done,
                         int retries_left = 30);

 private:
  Connection connection_;
  std::list<Handle> handles_;
};

}  // namespace nsctl::bench
