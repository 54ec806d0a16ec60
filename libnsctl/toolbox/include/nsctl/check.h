// Asks whether a Controller could do its work on a cluster.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/config.h"

namespace nsctl {

struct MissingPermission {
  std::string verb;
  // "namespaces/finalize", "leases.coordination.k8s.io", or "*" for every type.
  std::string resource;
  // Empty means cluster-wide.
  std::string ns;
  // False if the controller works without it, only more slowly.
  bool required = true;
};

struct DeadApi {
  // "metrics.k8s.io/v1beta1".
  std::string group_version;
  std::string cause;
  // False for a stateless group. Otherwise no namespace is finalized while it is down.
  bool blocking = true;
};

// Its text comes from the cluster: escape it before it reaches a terminal.
struct CheckReport {
  // "v1.34.3".
  std::string server_version;
  // How many types a namespace can contain.
  int types = 0;
  std::vector<MissingPermission> missing_permissions;
  std::vector<DeadApi> dead_apis;
  // Signs that the stock namespace controller runs, in words. None proves nothing.
  std::vector<std::string> stock_evidence;
  // The fence is installed, unaltered and enforced, and covers the stock controller.
  bool fenced = false;
  // Otherwise, why not.
  std::string why_not_fenced;
  // A controller with this config would empty namespaces, and leave the finalize to stock.
  bool leaves_to_stock = false;
  // Settings that are unsafe or have no effect on this cluster.
  std::vector<std::string> warnings;
  // The fence's two objects are there as `nsctl fence` prints them, whether or not that is enough.
  bool fence_installed = false;

  // No required permission is missing and no blocking API is dead.
  bool ok() const;
};

// Blocks until done. It changes nothing: it sends only reads, SelfSubjectAccessReviews
// and the fence's probe, which is a dry run. An error means that a config is unusable
// (InvalidArgument), or that the server cannot be reached or will not answer.
absl::StatusOr<CheckReport> Check(const ClusterConfig& cluster,
                                  const ControllerConfig& config = {});

// The same without blocking, on the terms given in inspection.h.
Handle Check(Connection connection, const ControllerConfig& config,
             std::function<void(absl::StatusOr<CheckReport>)> done);

}  // namespace nsctl
