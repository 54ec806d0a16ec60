// Looks once more into namespaces that we finalized. A create that was admitted
// before the deletion can land up to 34 s later, long after any hold. What it
// finds is reported and never deleted: there is no terminating namespace to
// vouch for it (safety rule 3).
#pragma once

#include <deque>
#include <list>

#include "controller/discovery_cache.h"
#include "controller/survey.h"

namespace nsctl::core {

class OrphanCheck {
 public:
  OrphanCheck(Context& context, DiscoveryCache& discovery, Planner& planner)
      : context_(context), discovery_(discovery), planner_(planner) {}

  void Add(const NamespaceRef& ns);

 private:
  struct Finalized {
    NamespaceRef ns;
    TimePoint due;
  };
  struct Suspect {
    NamespaceRef ns;
    TypeRef type;
  };

  void WaitForNextRound();
  void BeginRound(const absl::StatusOr<SnapshotRef>& snapshot);
  // A round runs one survey or one confirmation at a time: it is in no hurry.
  void Step();
  void Confirm(const Suspect& suspect);
  // Otherwise the round goes on.
  void IfNameIsFree(const std::string& name, std::function<void()> then);

  Context& context_;
  DiscoveryCache& discovery_;
  Planner& planner_;
  std::deque<Finalized> pending_;
  bool active_ = false;
  TimePoint earliest_round_ = TimePoint::min();

  std::shared_ptr<std::vector<std::string>> names_;
  std::vector<std::string> uids_;
  std::vector<TypeRef> unread_;
  std::vector<Suspect> suspects_;
  Handle activity_;
};

}  // namespace nsctl::core
