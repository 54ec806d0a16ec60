// Gives up on one finalizer, or on one node's kubelet, in terminating namespaces. Whatever that
// finalizer's controller would have cleaned up is left behind.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/inspection.h"
#include "nsctl/observer.h"

namespace nsctl {

// Exactly one of the two must be set.
struct Obstacle {
  // To remove from terminating objects and from the Namespaces; never "kubernetes" from their
  // spec.finalizers.
  std::string finalizer;
  // NotReady or gone. Its overdue pods are deleted by force.
  std::string node;
};

struct UnstickPlan {
  UnstickPlan() = default;
  // For a controller that knows where its own finalizer is.
  UnstickPlan(NamespaceRef ns, std::string finalizer, std::vector<ObjectRef> held)
      : namespaces{std::move(ns)}, obstacle{std::move(finalizer), ""}, objects(std::move(held)) {}

  std::vector<NamespaceRef> namespaces;
  Obstacle obstacle;
  // A Namespace itself, if it has the finalizer, comes after its content.
  std::vector<ObjectRef> objects;
  std::vector<Unreadable> unreadable;
  // The other finalizers, or nodes, that block something there.
  std::set<std::string> others;
};

// Changes nothing. An empty `query` means every terminating namespace. FailedPrecondition if a
// named one is active, or if the node is Ready. One of several names may have gone already.
absl::StatusOr<UnstickPlan> PlanUnstick(const ClusterConfig& cluster, const NamespaceQuery& query,
                                        const Obstacle& obstacle,
                                        const InspectOptions& options = {});
Handle PlanUnstick(Connection connection, const NamespaceQuery& query, const Obstacle& obstacle,
                   const InspectOptions& options,
                   std::function<void(absl::StatusOr<UnstickPlan>)> done);

// A change that is about to be tried.
struct UnstickRecord {
  ObjectRef object;
  std::string resource_version;
  std::vector<std::string> finalizers_before;
  std::string namespace_uid;
  // Who the apiserver takes the caller for. Empty if it does not say, as before 1.28.
  std::string user;
  // Another record comes before this change is tried, so a flush to disk can wait for that one.
  bool more_follow = false;
};

// Must be set. If it fails, no change is made from then on.
using UnstickAudit = std::function<absl::Status(const UnstickRecord&)>;

// Returns one Change for each object of the plan. An object is changed only if
// it and its namespace still have the planned UIDs and are terminating, or it is too large to be
// marked so. A change is done only if the server then shows it.
absl::StatusOr<std::vector<Change>> Unstick(const ClusterConfig& cluster, const UnstickPlan& plan,
                                            const UnstickAudit& audit,
                                            const InspectOptions& options = {});
Handle Unstick(Connection connection, const UnstickPlan& plan, UnstickAudit audit,
               const InspectOptions& options,
               std::function<void(absl::StatusOr<std::vector<Change>>)> done);

}  // namespace nsctl
