#include "tools/repair/volumes_at_risk.h"

#include <algorithm>

#include "nsctl/text.h"
#include "tools/common.h"
#include "tools/ties/storage.h"

namespace nsctl::tools {
namespace {

kube::ResourceType VolumeType() { return {.version = "v1", .resource = "persistentvolumes"}; }

std::string ClaimsPath(const std::string& ns) {
  return kube::NamespacePath(ns) + "/persistentvolumeclaims";
}

// A report for ObjectCache::Settle.
struct VolumeSearch {
  absl::StatusOr<VolumesAtRisk> Run() {
    // Only the list shows those whose claims have gone, as after a drain that ran out of time.
    // Whoever may not list volumes can still drain namespaces that claim none.
    const ObjectCache::Collection& volumes = cluster.List(VolumeType().CollectionPath());
    if (!absl::IsPermissionDenied(volumes.status)) Note("list persistentvolumes", volumes.status);
    for (const Json& volume : volumes.items) Consider(volume);
    for (const std::string& ns : namespaces) FollowClaims(ns);
    if (!failure.ok()) return failure;
    return found;
  }

  // The list of volumes may have been refused or narrowed.
  void FollowClaims(const std::string& ns) {
    const ObjectCache::Collection& claims = cluster.List(ClaimsPath(ns));
    Note("list persistentvolumeclaims in " + ns, claims.status);
    for (const Json& claim : claims.items) {
      const std::string name = TextAt(claim, "/spec/volumeName");
      if (name.empty()) continue;
      const absl::StatusOr<const Json*> volume = cluster.Lookup(VolumeType(), "", name);
      if (volume.ok()) Consider(**volume);
      if (!absl::IsNotFound(volume.status())) Note("read volume " + name, volume.status());
    }
  }

  void Consider(const Json& volume) {
    VolumeAtRisk candidate{TextAt(volume, "/metadata/name"), ClaimOf(volume)};
    if (!IsGoing(candidate.claim.ns) || !IsErasedWithItsClaim(volume)) return;
    const VolumeSecrets needed = SecretsOfVolume(cluster, volume);
    failure.Update(needed.status);
    for (const ObjectRef& secret : needed.secrets) {
      if (IsGoing(secret.ns)) candidate.secret_namespaces.insert(secret.ns);
    }
    if (!candidate.secret_namespaces.empty()) found[candidate.claim.uid] = candidate;
  }

  bool IsGoing(const std::string& ns) const { return std::ranges::binary_search(namespaces, ns); }

  void Note(const std::string& attempt, const absl::Status& status) {
    if (!status.ok()) failure.Update(Cannot(attempt, status));
  }

  ObjectCache& cluster;
  // Sorted.
  const std::vector<std::string>& namespaces;
  VolumesAtRisk found;
  absl::Status failure;
};

}  // namespace

Task<absl::StatusOr<VolumesAtRisk>> FindVolumesAtRisk(TaskClient& client,
                                                      const kube::Discovered& discovered,
                                                      const std::vector<std::string>& namespaces) {
  // Discovery was complete, so a server that does not list this type has no disks.
  if (!discovered.cluster_wide.contains(VolumeType().Name())) co_return VolumesAtRisk();
  ObjectCache cluster(client, discovered);
  const auto report = [&] { return VolumeSearch{cluster, namespaces}.Run(); };
  co_return co_await cluster.Settle(report);
}

Task<absl::StatusOr<bool>> IsBeingErased(TaskClient& client, const VolumeAtRisk& volume) {
  const absl::StatusOr<Json> now = co_await client.Get(VolumeType().ObjectPath("", volume.name));
  if (absl::IsNotFound(now.status())) co_return false;
  if (!now.ok()) co_return now.status();
  // One that is now to be retained, or has been recycled, needs the Secret no longer.
  if (ClaimOf(*now).uid != volume.claim.uid || !IsErasedWithItsClaim(*now)) co_return false;
  const absl::StatusOr<Json> claim = co_await client.Get(ClaimsPath(volume.claim.ns) + "/" +
                                                         text::PercentEncode(volume.claim.name));
  if (claim.ok()) co_return TextAt(*claim, "/metadata/uid") != volume.claim.uid;
  if (absl::IsNotFound(claim.status())) co_return true;
  co_return claim.status();
}

}  // namespace nsctl::tools
