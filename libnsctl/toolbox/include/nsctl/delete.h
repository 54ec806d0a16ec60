// Deletes namespaces and empties them, with no controller running elsewhere.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/config.h"
#include "nsctl/explain.h"
#include "nsctl/inspection.h"
#include "nsctl/observer.h"

namespace nsctl {

struct DeleteProgress {
  std::size_t total = 0;
  std::size_t gone = 0;
  // Found to be waiting on something, at their last pass.
  std::size_t blocked = 0;
  // What is being waited for, in words.
  std::string awaited;

  bool operator==(const DeleteProgress&) const = default;
};

struct DeleteOptions {
  // A namespace that its namespace_selector does not match counts as protected.
  // Its leader_election and clean_up_steps are not used.
  ControllerConfig controller;

  // Added to those of `controller`.
  std::vector<std::string> protected_namespaces;

  // How long to wait for the namespaces to go. Zero means no limit.
  Duration timeout = std::chrono::minutes(5);

  // Optional. Called about once a second, and on trouble that is being retried. Neither may
  // drop the call's Handle: use `stop`.
  std::function<void(const DeleteProgress&)> on_progress;
  std::function<void(const std::string&)> on_warning;

  // First deletes the objects that carry a third party's finalizer, or their owners, while their
  // operators still run, and waits for them; so too for claims whose disks need a Secret there.
  // If a dry run of those deletes or of the namespaces' is refused, it touches nothing. Unless
  // it finishes, no namespace is deleted, and each one's Change is kFailed.
  bool drain = false;

  // For the plan: it skips those that were created less than this long ago, by the server's clock,
  // and, with `skip_protected`, a selector's protected matches, which would otherwise fail it.
  Duration older_than{};
  bool skip_protected = false;

  // If not, the deletion ends once the DELETEs are accepted, and runs no controller.
  bool wait = true;
  // Fills in DeletionReport::stuck.
  bool explain = true;
  // Ends the deletion at once, with its results so far. Any thread may request it.
  std::stop_token stop;

  // For the plan: FailedPrecondition if more than this many are not terminating yet.
  std::optional<std::size_t> max_namespaces;
  // If not, one that was terminating when the plan was made is swept, but not drained, and is not
  // waited for once it is found to be stuck.
  bool wait_for_stuck = true;

  // Optional. Called just before each `on_progress`, with the sums of every NamespaceProgress.
  std::function<void(std::int64_t gone, std::int64_t left)> on_objects;
};

struct DeletionPlan {
  std::vector<NamespaceRef> namespaces;
  // Names that were asked for and do not exist.
  std::vector<std::string> absent;
  // What chose them, if not their names. One that stops matching it is skipped.
  std::string label_selector;
  // Those that `older_than` or `skip_protected` left out.
  std::vector<Change> skipped;
  // The names of those that are terminating already.
  std::set<std::string> terminating;
};

// Changes nothing. The query must not be empty. FailedPrecondition if a namespace is protected,
// or if the garbage collector would take a protected one with it.
absl::StatusOr<DeletionPlan> PlanDeletion(const ClusterConfig& cluster, const NamespaceQuery& query,
                                          const DeleteOptions& options = {});
Handle PlanDeletion(Connection connection, const NamespaceQuery& query,
                    const DeleteOptions& options,
                    std::function<void(absl::StatusOr<DeletionPlan>)> done);

struct DeletionPreview {
  // Numbers of objects, by namespace and then by type.
  std::map<std::string, std::map<std::string, std::int64_t>> objects;
  std::vector<Unreadable> unreadable;
  // Numbers of objects, by the third party's finalizer that they carry.
  std::map<std::string, std::int64_t> finalizers;
  // A few that are deleted already and wait for such a finalizer, each with the error that its
  // controller recorded. The namespace's deletion erases the Events that contain some of those.
  std::vector<Change> failing;
};

// Counts what would go. It sends nothing but GET requests.
absl::StatusOr<DeletionPreview> PreviewDeletion(const ClusterConfig& cluster,
                                                const DeletionPlan& plan,
                                                const DeleteOptions& options = {});
Handle PreviewDeletion(Connection connection, const DeletionPlan& plan,
                       const DeleteOptions& options,
                       std::function<void(absl::StatusOr<DeletionPreview>)> done);

// Sends each namespace's DELETE as a dry run, so that rights and admission have their say. A Change
// is kDone if it would be accepted.
Handle RehearseDeletion(Connection connection, const DeletionPlan& plan,
                        const DeleteOptions& options,
                        std::function<void(absl::StatusOr<std::vector<Change>>)> done);

// Cluster-wide objects that a deletion affects.
struct SideEffects {
  // Two parts of `ties`, each with the namespace that it is tied to: what calls a Service in
  // there, and the PersistentVolumes that outlive their claims.
  std::vector<ObjectRef> served_from_inside;
  std::vector<ObjectRef> retained_volumes;
  std::vector<Unreadable> unchecked;
  // In order of fate and kind.
  std::vector<Tie> ties;
};

// It sends nothing but GET requests.
Handle FindSideEffects(Connection connection, const DeletionPlan& plan,
                       const DeleteOptions& options,
                       std::function<void(absl::StatusOr<SideEffects>)> done);

struct DeletionReport {
  // One for each namespace. Those left at the timeout are kPending, and so are those that the
  // caller can no longer read or watch.
  std::vector<Change> changes;
  // One for each object of a drain.
  std::vector<Change> drained;
  bool drain_ran_out_of_time = false;
  // By name: from the start until it was seen to have gone.
  std::map<std::string, Duration> durations;
  // Those left at the timeout.
  std::vector<Explanation> stuck;
  // Those that this call proved empty, and in which a webhook may have stalled a create: give them
  // to RemoveLateObjects.
  std::vector<NamespaceRef> need_last_look;
  // The names of those that were not waited for; see `wait_for_stuck`. They are kPending.
  std::set<std::string> stuck_before;
};

// Deletes the planned UIDs, and runs a controller on them alone until they are gone. One whose
// labels come to guard it before its DELETE is spared. It does not wait for the creates that may
// still land: follow it with RemoveLateObjects. The blocking form gives the report's `changes`.
absl::StatusOr<std::vector<Change>> DeleteNamespaces(const ClusterConfig& cluster,
                                                     const DeletionPlan& plan,
                                                     const DeleteOptions& options = {});
Handle DeleteNamespaces(Connection connection, const DeletionPlan& plan,
                        const DeleteOptions& options,
                        std::function<void(absl::StatusOr<DeletionReport>)> done);

}  // namespace nsctl
