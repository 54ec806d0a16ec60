#include "cluster/stand_ins.h"

#include <algorithm>
#include <set>

#include "cluster/registry.h"

namespace nsctl::fake {
namespace {

constexpr Duration kStandInReactionTime = std::chrono::milliseconds(20);

void FinishPod(Cluster& cluster, const Object& seen) {
  const ObjectPtr pod = cluster.pods->Find(seen.ns, seen.name);
  if (!pod || pod->serial != seen.serial) return;
  try {
    DeleteObject(cluster, *cluster.FindType("pods"), pod, {.grace_seconds = 0});
  } catch (const ApiError&) {
    // A webhook refused.
    cluster.After(std::chrono::seconds(1), [&cluster, pod] { FinishPod(cluster, *pod); });
  }
}

void ReleaseUnusedClaims(Cluster& cluster, const std::string& ns) {
  const TypePtr claims = cluster.FindType(kClaims);
  if (!claims) return;
  const std::uint64_t now = cluster.store.revision();
  std::set<std::string> in_use;
  cluster.pods->Scan({.prefix = KeyOf(ns, "")}, now, [&](const ObjectPtr& pod) {
    if (pod->content->node_name.empty()) return true;
    for (const json::object& volume : ObjectsAt(pod->Document(), "spec.volumes")) {
      in_use.insert(TextAt(volume, "persistentVolumeClaim.claimName"));
    }
    return true;
  });
  std::vector<ObjectPtr> unused;
  claims->collection->Scan({.prefix = KeyOf(ns, ""), .only_terminating = true}, now,
                           [&](const ObjectPtr& claim) {
                             if (!in_use.contains(claim->name)) unused.push_back(claim);
                             return true;
                           });
  for (const ObjectPtr& claim : unused) {
    DropFinalizer(cluster, *claims->collection, claim, kClaimFinalizer);
  }
}

}  // namespace

void RunStandIns(Cluster& cluster, const Collection& collection, const StoredChange& change) {
  const Object& object = change.latest();
  const bool is_bound_pod = &collection == cluster.pods.get() && !object.content->node_name.empty();
  if (cluster.config.kubelet && is_bound_pod && change.before && change.after &&
      object.grace > std::chrono::seconds(0) && object.grace != change.before->grace) {
    cluster.After(std::min<Duration>(*object.grace, cluster.config.pod_shutdown),
                  [&cluster, pod = change.after] { FinishPod(cluster, *pod); });
  }
  const bool claim_deleted = collection.resource == kClaims && change.after && object.deleted;
  if (cluster.config.claim_protection_controller &&
      (claim_deleted || (is_bound_pod && !change.after))) {
    cluster.After(kStandInReactionTime,
                  [&cluster, ns = object.ns] { ReleaseUnusedClaims(cluster, ns); });
  }
}

}  // namespace nsctl::fake
