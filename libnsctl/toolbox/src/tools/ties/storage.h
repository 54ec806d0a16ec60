// How volumes, snapshots and their classes hang on namespaces. The rules are those of the volume
// binder and of the CSI provisioner and snapshotter.
#pragma once

#include <vector>

#include "tools/ties/referrer.h"

namespace nsctl::tools {

inline constexpr const char* kStorageClasses = "storageclasses.storage.k8s.io";

void OfVolume(Referrer& from);
// Of one snapshot or of a group.
void OfSnapshotContent(Referrer& from);
// Of volumes or of snapshots.
void OfStorageClass(Referrer& from);

// The claim that a PersistentVolume names. Its `uid` is empty until they are bound.
ObjectRef ClaimOf(const Json& volume);
bool IsErasedWithItsClaim(const Json& volume);

struct VolumeSecrets {
  // If this is an error, `secrets` may lack some.
  absl::Status status;
  std::vector<ObjectRef> secrets;
};
// Those that a PersistentVolume's driver needs.
VolumeSecrets SecretsOfVolume(ObjectCache& cluster, const Json& volume);

}  // namespace nsctl::tools
