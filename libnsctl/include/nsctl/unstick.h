// Removes one finalizer from the terminating objects of a terminating namespace,
// and from the Namespace itself; never "kubernetes" from its spec.finalizers.
// Whatever that finalizer's controller would have cleaned up is left behind.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/inspection.h"
#include "nsctl/observer.h"

namespace nsctl {

struct UnstickPlan {
  NamespaceRef ns;
  std::string finalizer;
  // The Namespace itself, if it has the finalizer, comes last.
  std::vector<ObjectRef> objects;
  std::vector<Unreadable> unreadable;
};

// Changes nothing. FailedPrecondition if the namespace is not terminating.
absl::StatusOr<UnstickPlan> PlanUnstick(const ClusterConfig& cluster, const std::string& ns,
                                        const std::string& finalizer,
                                        const InspectOptions& options = {});
Handle PlanUnstick(Connection connection, const std::string& ns, const std::string& finalizer,
                   const InspectOptions& options,
                   std::function<void(absl::StatusOr<UnstickPlan>)> done);

// A change that is about to be tried.
struct UnstickRecord {
  ObjectRef object;
  std::string resource_version;
  std::vector<std::string> finalizers_before;
};

// Must be set. If it fails, neither that change nor any later one is made.
using UnstickAudit = std::function<absl::Status(const UnstickRecord&)>;

// Returns one Change for each object of the plan. An object is changed only if
// it and its namespace still have the planned UIDs and are terminating.
absl::StatusOr<std::vector<Change>> Unstick(const ClusterConfig& cluster, const UnstickPlan& plan,
                                            const UnstickAudit& audit,
                                            const InspectOptions& options = {});
Handle Unstick(Connection connection, const UnstickPlan& plan, UnstickAudit audit,
               const InspectOptions& options,
               std::function<void(absl::StatusOr<std::vector<Change>>)> done);

}  // namespace nsctl
