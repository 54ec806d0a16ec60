// Finds and removes objects whose namespace no longer exists.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/inspection.h"
#include "nsctl/ties.h"

namespace nsctl {

struct Orphan {
  ObjectRef object;
  // Deleting it is not enough while it has any. The apiserver may refuse to
  // remove them until a namespace of that name exists again.
  std::vector<std::string> finalizers;
  // Of a pod, if that node is NotReady or gone: no kubelet will confirm that it has stopped.
  std::string lost_node;
};

struct OrphanReport {
  // By namespace, type and name.
  std::vector<Orphan> orphans;
  std::vector<Unreadable> unreadable;
  // Cluster-wide objects that hang on a namespace that does not exist. No call removes them.
  std::vector<Tie> dangling;
  // Types that could not be read for those.
  std::vector<Unreadable> unchecked;
};

// Changes nothing.
absl::StatusOr<OrphanReport> FindOrphans(const ClusterConfig& cluster,
                                         const InspectOptions& options = {});
Handle FindOrphans(Connection connection, const InspectOptions& options,
                   std::function<void(absl::StatusOr<OrphanReport>)> done);

// Returns one Change for each orphan, pods first. An object is deleted only if
// its namespace was just seen to be absent and its UID the same. While a pod remains,
// nothing else of its namespace is deleted.
absl::StatusOr<std::vector<Change>> DeleteOrphans(const ClusterConfig& cluster,
                                                  std::vector<Orphan> orphans,
                                                  const InspectOptions& options = {});
Handle DeleteOrphans(Connection connection, std::vector<Orphan> orphans,
                     const InspectOptions& options,
                     std::function<void(absl::StatusOr<std::vector<Change>>)> done);

// A Controller's scan for late objects, for namespaces that were deleted with no Controller left
// running: a create that a webhook stalled can land 34 s after the deletion. It waits that out, and
// deletes what landed unless the name is in use again. `config` has the settings, and can turn it
// off.
//
// Pass only a DeletionReport's `need_last_look`, and at once. Those were proven empty, and the call
// takes your word for it.
//
// It looks again while something could not be removed, or a namespace has yet to go. Five minutes
// past the first wait, it ends with DeadlineExceeded.
absl::StatusOr<std::vector<OrphansFound>> RemoveLateObjects(
    const ClusterConfig& cluster, const std::vector<NamespaceRef>& namespaces,
    const ControllerConfig& config = {});
Handle RemoveLateObjects(Connection connection, const std::vector<NamespaceRef>& namespaces,
                         const ControllerConfig& config,
                         std::function<void(absl::StatusOr<std::vector<OrphansFound>>)> done);

}  // namespace nsctl
