// Everything that tunes a Controller. The defaults suit a production cluster.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "nsctl/clean_up_step.h"
#include "nsctl/client_config.h"
#include "nsctl/connection.h"

namespace nsctl {

// Delays before a blocked namespace is tried again: `base`, doubling up to
// `max`, each shortened by a random amount of up to a half. A namespace whose
// blockers are all being watched waits `max` straight away.
struct BackoffConfig {
  Duration base = std::chrono::milliseconds(250);
  Duration max = std::chrono::minutes(5);
};

struct DiscoveryConfig {
  // Lets sweeps share a snapshot of the cluster's types, and revalidate it by
  // ETag. A snapshot only ever serves namespaces whose hold had ended before
  // its fetch began.
  bool cache = true;

  // No namespace is finalized on a snapshot older than this. Must be positive.
  Duration max_age = std::chrono::seconds(30);

  // API groups that store nothing, so that their being down blocks no namespace. Listing a group
  // that does store objects can leak them.
  std::vector<std::string> stateless_groups = {"metrics.k8s.io", "custom.metrics.k8s.io",
                                               "external.metrics.k8s.io"};
};

// The speed-ups. All but `early_pods` change only what a deletion costs.
struct SweepConfig {
  // Asks which types have objects, and deletes only those. Without it, every type is deleted and
  // then listed in every namespace.
  bool census = true;

  // Asks namespace by namespace where a type is too large to list cluster-wide.
  // Without it, the census always lists cluster-wide.
  bool planner = true;

  // The planner's exchange rate: listing this many objects is taken to cost the
  // apiserver as much as one more request. At least 1.
  int objects_per_request = 100;

  // Deletes unscheduled pods during the hold, and so sooner than the stock
  // controller would. Pods that have a node always wait for its end.
  bool early_pods = true;

  // Spreads a collection over the free slots of the window, within `parallel_deletes`: the
  // apiserver deletes the objects of one request one after another.
  bool split_collections = true;

  // Wakes a blocked namespace from a watch on what blocks it, or from a shared
  // poll where that cannot be watched.
  bool watch_blockers = true;

  // How long a due namespace may wait to share a sweep with others that are
  // about to be due; up to four times this in clusters with hundreds of types.
  // A namespace that is alone never waits. Zero turns it off.
  Duration linger = std::chrono::milliseconds(600);
};

// What the fence (nsctl/fence.h) cannot show of itself, and so takes the user's word for.
struct FenceConfig {
  // The user that the stock controller deletes as, where it has no service account of its
  // own. The fence then refuses that user's deletecollections in live namespaces too.
  std::string stock_user;

  // Aggregated API groups whose servers enforce admission policies. While any other one
  // stores namespaced objects, the cluster does not count as fenced.
  std::vector<std::string> aggregated_groups;
};

// The place in line of a Controller::Delete. It never shortens the hold.
enum class DeletePriority {
  // With the namespaces that others deleted, which always get a share of the requests.
  kLow,
  // Ahead of those, in the order of the calls.
  kNormal,
  // Ahead of every call that is not urgent.
  kUrgent,
};

struct ControllerConfig {
  // Wait between first seeing a deletion and trusting any read of the
  // namespace, so that every apiserver has begun to refuse creates in it. It is
  // also the time that an operator there has left. Zero is safe only with a single
  // apiserver, and only once everything that writes to the namespace has stopped.
  Duration hold = std::chrono::seconds(5);

  // Most fresh namespaces having content deleted at once; beyond 16, only as many as the window of
  // requests has slots for. At least 1. Large collections, stalled types and retries each have half
  // as many of their own.
  int workers = 800;

  // Most delete requests in flight for one namespace. At least 1.
  int parallel_deletes = 800;

  // Types to remove one after another, after pods and before everything else, as
  // kubectl names them in lower case, or "*.example.com" for a whole group. A stock
  // controller that runs beside this one keeps no such order.
  std::vector<std::string> order;

  // Touch only namespaces that match this label selector. Empty means all.
  std::string namespace_selector;

  // For a cluster with no kubelet and no controller manager, such as envtest:
  // no hold, pods go without a grace period, and built-in finalizers are
  // removed. The controller stops with an error if a Node's heartbeat is fresh at the start, or is
  // renewed later.
  bool test_cluster = false;

  // A deletecollection is sent only if a consistent read this recent showed the
  // namespace's UID terminating. Shortening it narrows the window in which a reused
  // name could be hit, and costs more reads. Where reads take longer, objects go by UID.
  Duration identity_window = std::chrono::seconds(2);

  // This long after a namespace is finalized, by whomever, scan it once more for objects that
  // landed late. Zero turns it off.
  Duration orphan_check_delay = std::chrono::seconds(30);

  // Fixes the jitter, so that a simulated run repeats exactly.
  std::optional<std::uint64_t> random_seed;

  ClientConfig client;
  BackoffConfig backoff;
  DiscoveryConfig discovery;
  SweepConfig sweep;
  LeaderElectionConfig leader_election;

  // The stock controller deletes by name alone, so freeing a name under it can let it empty a new
  // namespace of that name. With this, a namespace is finalized only if the cluster is fenced or
  // has no stock controller; otherwise it is emptied and left to stock. Turn it off only if no
  // other controller deletes namespaces, or if names are never reused. `test_cluster` turns it off.
  bool guard_reused_names = true;

  // Deletes the objects that landed after nsctl proved a namespace empty, besides reporting them.
  // The scan for them then comes no sooner than 35 s after the finalize, when no create can still
  // land.
  bool remove_late_objects = true;

  // Types, named as in `order`, to delete at first sight, so that an operator inside
  // the namespace has the hold to release them. They then go while pods still run:
  // name nothing that a pod needs or that confines it, such as network policies.
  std::vector<std::string> before_pods;

  // Clears a namespace during its hold, running pods too, if nothing in it has a third
  // party's finalizer. The proof still follows the hold. Whoever deleted the namespace
  // loses those seconds: a `helm uninstall` that comes next may find its objects gone.
  bool clear_early = false;

  // Touch only the namespaces given to Controller::Delete.
  bool only_requested = false;

  // No call deletes or drains these, nor "default", "kube-*" and "nsctl-system". A trailing "*"
  // matches any rest. One that someone else has deleted is swept like any other.
  std::vector<std::string> protected_namespaces;

  FenceConfig fence;

  // Sends nothing but reads: it reports deletions and what blocks them, and leaves all the work to
  // the stock controller. It takes no Lease, and every call that would delete is refused.
  bool observe = false;

  // A deletion that took longer leaves its receipt as an Event in "default", where that is allowed.
  // Zero turns it off.
  Duration slow_deletion = std::chrono::minutes(1);

  // Only a Controller runs them, also under `only_requested`. No config file has them.
  std::vector<CleanUpStep> clean_up_steps;

  // Whoever gives a namespace matching labels vouches that nothing needs it once it is deleted. It
  // is cleared as under `clear_early`, and its pods get a grace period of one second. Empty means
  // none.
  std::string disposable_selector = "nsctl/disposable=true";
  // Takes every namespace to be disposable, as `nsctl delete --now` does. No config file has it.
  bool all_disposable = false;

  // Deletes as the stock controller's account where the login may impersonate it, and so at that
  // account's API priority level. Without it, requests keep the login's own.
  bool act_as_stock = true;
};

// InvalidArgument for the first unusable field. The message starts with the
// field's path: "client.qps must be positive".
absl::Status Validate(const ControllerConfig& config);

}  // namespace nsctl
