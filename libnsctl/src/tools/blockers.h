// Turns what was read about a terminating namespace into blockers.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "nsctl/explain.h"
#include "tools/inventory.h"

namespace nsctl::tools {

// Pods, finalizers on objects, and content that has not been deleted.
void AddContentBlockers(Session& session, const std::string& ns, const Holdings& holdings,
                        std::vector<Blocker>& blockers);

// The namespace's own finalizers. Call it last: the advice depends on the rest.
void AddNamespaceBlockers(const Json& ns, std::vector<Blocker>& blockers);

// Finds the APIs and webhooks that stand in the way. It reads each cluster-wide
// object once, however many namespaces ask.
class ServiceBlockers {
 public:
  explicit ServiceBlockers(Session& session) : session_(session) {}

  // Dead APIs, conversion webhooks and types that cannot be read.
  void AddUnreadable(const std::string& ns, const kube::Discovered& discovered,
                     const Holdings& holdings, std::vector<Blocker>& blockers);

  void AddAdmissionWebhooks(const Json& ns, const Holdings& holdings,
                            std::vector<Blocker>& blockers);

 private:
  struct Webhook {
    std::string configuration_type;
    std::string configuration;
    Json definition;
  };

  const Json& Lookup(const std::string& path);
  Blocker DeadApi(const std::string& ns, const kube::FailedGroup& api);
  Blocker FailedType(const std::string& ns, const Holding& holding);
  void LoadWebhooks();

  Session& session_;
  // Null where the object could not be read.
  std::map<std::string, Json> objects_;
  std::optional<std::vector<Webhook>> webhooks_;
  std::vector<Unreadable> unreadable_configurations_;
};

// "kubectl <words> <operand>", with an operand that cannot pass for a flag.
SuggestedCommand Kubectl(SuggestedCommand words, const std::string& operand);

}  // namespace nsctl::tools
