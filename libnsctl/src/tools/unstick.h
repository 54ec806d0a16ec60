// Gives up on one finalizer, or on one node's kubelet, in terminating namespaces.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "nsctl/delete.h"
#include "nsctl/unstick.h"
#include "tools/client.h"

namespace nsctl::tools {

// Exactly one of the two is set.
struct Obstacle {
  std::string finalizer;
  std::string node;
};

struct CurePlan {
  struct Part {
    NamespaceRef ns;
    // The Namespace itself, if it is among them, comes last.
    std::vector<ObjectRef> objects;
  };

  Obstacle obstacle;
  std::vector<Part> namespaces;
  std::vector<Unreadable> unreadable;
  // The other finalizers, or nodes, that hold something there.
  std::set<std::string> others;
};

// Changes nothing. An empty `query` means every terminating namespace. FailedPrecondition if a
// named one is active, or if the node is Ready. One of several names may have gone already.
Task<absl::StatusOr<CurePlan>> PlanCure(Client& client, const NamespaceQuery& query,
                                        const Obstacle& obstacle);

// As UnstickAudit.
using CureAudit = std::function<absl::Status(const NamespaceRef&, const UnstickRecord&)>;

// Returns one Change for each object of the plan.
Task<absl::StatusOr<std::vector<Change>>> ApplyCure(Client& client, const CurePlan& plan,
                                                    const CureAudit& audit);

// Who the apiserver takes this client for. Empty if it does not say, as before 1.28.
Task<std::string> AskUsername(Client& client);

// OK if the node is NotReady or gone.
Task<absl::Status> CheckNodeIsLost(Client& client, const std::string& node);

}  // namespace nsctl::tools
