// What one cluster-wide object names inside namespaces, and what becomes of it without that.
#pragma once

#include <string>
#include <vector>

#include "nsctl/ties.h"
#include "tools/object_cache.h"

namespace nsctl::tools {

// Whether ReferencesOf needs more of this type's objects than their metadata.
bool IsReadWhole(const kube::ResourceType& type);

// Each message goes on from the object's name, and holds before the deletion as after it.
std::vector<Tie> ReferencesOf(ObjectCache& cluster, const kube::ResourceType& type,
                              const Json& object);

// The claim that a PersistentVolume names. Its `uid` is empty until they are bound.
ObjectRef ClaimOf(const Json& volume);

struct VolumeSecrets {
  // If this is an error, `secrets` may lack some.
  absl::Status status;
  std::vector<ObjectRef> secrets;
};
// Those that a PersistentVolume's driver needs.
VolumeSecrets SecretsOfVolume(ObjectCache& cluster, const Json& volume);

// The Service that the client config at `pointer` calls, also through a URL in the cluster's DNS.
// Its `ns` is empty if there is none.
ObjectRef ServiceCalledBy(const Json& owner, const std::string& pointer);

}  // namespace nsctl::tools
