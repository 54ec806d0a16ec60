// Follows each type that blocks a namespace, once for all that it blocks: by a cluster-wide
// metadata watch, or failing that by a poll. It only ever brings a pass forward, and proves
// nothing.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "engine/context.h"
#include "policy/planner.h"

namespace nsctl::controller {

// Must outlive the Handles that it returns.
class BlockerMonitor {
 public:
  enum class News { kObjectChanged, kObjectRemoved, kAllRemoved, kWatchLost };

  struct Subscription {
    Handle handle;
    // If not, it is polled, and hears only kAllRemoved.
    bool watched = false;
  };

  BlockerMonitor(Context& context, policy::Planner& planner)
      : context_(context), planner_(planner) {}

  // A watch that others share may be past `resource_version` already, so read the
  // type once more before relying on it.
  Subscription Subscribe(const TypeRef& type, const std::string& ns,
                         const std::string& resource_version, Notify<News> on_news);

 private:
  struct Source {
    void Tell(const std::string& ns, News news);

    TypeRef type;
    // By namespace.
    std::multimap<std::string, Notify<News>> subscribers;
    Handle activity;
  };
  // By type. Subscribers own the sources.
  using Sources = std::map<std::string, std::weak_ptr<Source>>;

  void Watch(Source& source, const std::string& resource_version);
  void PollAfter(Source& source, Duration delay);
  void Poll(Source& source);

  Context& context_;
  policy::Planner& planner_;
  Sources watches_;
  Sources polls_;
  std::map<std::string, TimePoint> unwatchable_until_;
};

}  // namespace nsctl::controller
