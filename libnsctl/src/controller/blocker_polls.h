// Stands in for the watch on a type that may not be watched: one survey every few
// seconds, shared by all that the type blocks. Like a watch, it only hastens a pass.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "controller/planner.h"

namespace nsctl::core {

class BlockerPolls {
 public:
  BlockerPolls(Context& context, Planner& planner) : context_(context), planner_(planner) {}

  // `on_empty` runs whenever a poll finds nothing of the type in `ns`. It must not
  // end any subscription.
  Handle Subscribe(const TypeRef& type, const std::string& ns, std::function<void()> on_empty);

 private:
  struct Poll {
    TypeRef type;
    // By namespace.
    std::multimap<std::string, std::function<void()>> subscribers;
    Handle activity;
  };

  void ReadAfter(Poll& poll, Duration delay);
  void Read(Poll& poll);

  Context& context_;
  Planner& planner_;
  // By type. Subscribers own the polls.
  std::map<std::string, std::weak_ptr<Poll>> polls_;
};

}  // namespace nsctl::core
