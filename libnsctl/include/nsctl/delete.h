// Deletes namespaces and empties them, with no controller running elsewhere.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/config.h"
#include "nsctl/inspection.h"
#include "nsctl/observer.h"

namespace nsctl {

struct DeleteProgress {
  std::size_t total = 0;
  std::size_t gone = 0;
  // Found to be waiting on something, at their last pass.
  std::size_t blocked = 0;

  bool operator==(const DeleteProgress&) const = default;
};

struct DeleteOptions {
  // A namespace that its namespace_selector does not match counts as protected.
  // Its namespace_uids and leader_election are not used.
  ControllerConfig controller;

  // Added to those of `controller`.
  std::vector<std::string> protected_namespaces;

  // How long to wait for the namespaces to go. Zero means no limit.
  Duration timeout = std::chrono::minutes(5);

  // Optional. Called when the figures change, and on trouble that is being retried.
  std::function<void(const DeleteProgress&)> on_progress;
  std::function<void(const std::string&)> on_warning;

  // First deletes the objects that carry a third party's finalizer, while their
  // operators still run, and waits for them. If any of the namespaces may not be
  // deleted, it touches nothing. Unless it finishes, every namespace is left as it
  // was, and its Change is kFailed.
  bool drain = false;
};

// Exactly one of the two must be set.
struct NamespaceQuery {
  // Each may be pinned; see PinnedName.
  std::vector<std::string> names;
  std::string label_selector;
};

struct DeletionPlan {
  std::vector<NamespaceRef> namespaces;
  // Names that were asked for and do not exist.
  std::vector<std::string> absent;
  // What chose them, if not their names. One that stops matching it is skipped.
  std::string label_selector;
};

// Changes nothing. FailedPrecondition if any of the namespaces is protected.
absl::StatusOr<DeletionPlan> PlanDeletion(const ClusterConfig& cluster, const NamespaceQuery& query,
                                          const DeleteOptions& options = {});

struct DeletionPreview {
  // Numbers of objects, by namespace and then by type.
  std::map<std::string, std::map<std::string, std::int64_t>> objects;
  std::vector<Unreadable> unreadable;
};

// Counts what would go. It sends nothing but GET requests.
absl::StatusOr<DeletionPreview> PreviewDeletion(const ClusterConfig& cluster,
                                                const DeletionPlan& plan,
                                                const DeleteOptions& options = {});

// Deletes the planned UIDs, and runs a Controller on them alone until they are
// gone. Returns one Change for each; those left at the timeout are kPending,
// and so are those that the caller loses the right to read. One whose labels come to
// guard it before its DELETE is spared.
//
// It does not wait for the creates that may still land: follow it with RemoveLateObjects.
absl::StatusOr<std::vector<Change>> DeleteNamespaces(const ClusterConfig& cluster,
                                                     const DeletionPlan& plan,
                                                     const DeleteOptions& options = {});

}  // namespace nsctl
