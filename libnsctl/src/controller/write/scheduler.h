// Admits every write to a namespace or its content, one turn a request.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "controller/context.h"
#include "controller/namespace_record.h"
#include "policy/turn_queue.h"

namespace nsctl::controller {

// Must outlive the Handles that it returns.
class Scheduler {
 public:
  explicit Scheduler(Context& context)
      : context_(context),
        queue_(std::min(context.config.workers, 16), context.config.parallel_deletes) {}

  // Runs `granted` in its turn, never before returning. The Handle holds the place in
  // line, and then the turn.
  Handle Claim(const NamespaceRecord& ns, Priority priority, Done<> granted);

  // Whether work that began no later than `time` still waits for a turn, or to be sent.
  bool HasBacklog(Lane lane, TimePoint time) const {
    return queue_.HasBacklog(lane, time) || context_.client.HasBacklog(lane, time);
  }

  // The names of the namespaces that have a turn, and then of those next in line, up to `count`.
  std::vector<std::string_view> Upcoming(Lane lane, std::size_t count) const;

 private:
  struct Waiter {
    const NamespaceRecord* ns;
    Done<> granted;
  };

  void GrantSoon();

  Context& context_;
  policy::TurnQueue queue_;
  // By ticket.
  std::map<std::uint64_t, Waiter> waiters_;
  // Those whose turn has come, by ticket.
  std::map<std::uint64_t, const NamespaceRecord*> working_;
  bool granting_ = false;
  Handle timer_;
};

}  // namespace nsctl::controller
