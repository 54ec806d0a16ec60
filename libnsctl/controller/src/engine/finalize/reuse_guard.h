// Gathers the facts on which policy/grounds.h decides whether a name may be freed (safety rule
// 8), and keeps the namespaces that are left to the stock controller meanwhile.
#pragma once

#include <map>
#include <string>

#include "engine/finalize/control_plane_check.h"
#include "engine/namespace_record.h"
#include "engine/sweep/discovery_cache.h"
#include "kube/namespace_state.h"
#include "policy/grounds.h"

namespace nsctl::controller {

// Must outlive the Handles that it returns.
class ReuseGuard {
 public:
  // While namespaces are left to stock, grounds are looked for at least this often.
  static constexpr Duration kLongestPoll = std::chrono::seconds(10);

  // `relist` asks the informer for a list, which ends in OnListed.
  ReuseGuard(Context& context, const DiscoveryCache& discovery, Notify<> relist);

  // From the informer, for every terminating namespace of the cluster. If `removed`, `state` is its
  // last state.
  void OnSeen(const std::string& name, const kube::NamespaceState& state, bool removed);
  void OnListed(bool after_outage);

  // `done` runs, never before this returns, after a check that began no earlier than `not_before`.
  Handle AwaitCheck(TimePoint not_before, Done<> done);

  policy::Grounds GroundsOf(const NamespaceRecord& ns) const;
  std::string WhyLeft(const NamespaceRecord& ns) const { return WhyLeftToStock(FactsOf(ns)); }

  // For a request that is leaving on the grounds just given: returns the last moment at which it
  // may, and renews the grounds in time for the next.
  TimePoint Rely();

  // Keeps looking for grounds. `on_change` runs once the namespace has others than `grounds`.
  Handle Leave(const NamespaceRecord& ns, policy::Grounds grounds, Done<> on_change);

 private:
  struct Left {
    const NamespaceRecord& ns;
    policy::Grounds grounds;
    TimePoint since;
    Done<> on_change;
  };

  policy::GroundsFacts FactsOf(const NamespaceRecord& ns) const;
  // When the one wait for a stock controller ends, if any namespace is in it.
  TimePoint EndOfWait() const;
  void Review();
  void PollLater();
  void WarnIfStockIsAway();

  Context& context_;
  const DiscoveryCache& discovery_;
  Notify<> relist_;
  const bool declared_ = !context_.config.guard_reused_names;

  std::string seen_of_stock_;
  std::string missed_user_;
  // Finalizes that may have been a stock controller's, or a person's. Each doubles the wait.
  int foreign_finalizes_ = 0;
  TimePoint last_removal_ = TimePoint::min();
  bool warned_of_absence_ = false;
  // `nsctl delete` says so when it leaves a namespace to stock, which is soon enough.
  bool warns_at_start_ = !declared_ && !context_.config.only_requested;
  bool waited_ = false;
  // A stock controller could not have been noticed before this time.
  TimePoint wait_from_ = TimePoint::min();

  // In the order in which they were left.
  std::map<std::uint64_t, Left> left_;
  std::uint64_t next_left_ = 0;
  int polls_ = 0;
  Handle poll_;
  ControlPlaneCheck control_plane_{context_, [this] { Review(); }};
};

}  // namespace nsctl::controller
