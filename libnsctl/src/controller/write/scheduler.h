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
      : context_(context), queue_(context.config.parallel_deletes) {}

  // Runs `granted` in its turn, never before returning. The Handle holds the place in
  // line, and then the turn.
  Handle Claim(const NamespaceRecord& ns, Priority priority, Done<> granted);

  // Whether work that began no later than `time` still waits for a turn, or to be sent.
  bool HasBacklog(Lane lane, TimePoint time) const {
    return queue_.HasBacklog(lane, time) || context_.client.HasBacklog(lane, time);
  }

  bool HasTurn(const NamespaceRecord& ns) const { return queue_.HasTurn(ns.serial); }

  // Enough namespaces at once to fill the client's window, within the user's bound.
  int workers() const {
    return std::min(context_.config.workers,
                    std::max(kube::kFirstWindow, context_.client.window()));
  }

  // The names of the namespaces that have a turn, and then of those next in line, up to `count`.
  std::vector<std::string_view> Upcoming(Lane lane, std::size_t count) const;

 private:
  void GrantSoon();

  Context& context_;
  policy::TurnQueue queue_;
  // By ticket.
  std::map<std::uint64_t, Done<>> waiters_;
  // The name behind each claim, by the namespace's serial and the ticket.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::string_view> names_;
  bool granting_ = false;
  Handle timer_;
};

}  // namespace nsctl::controller
