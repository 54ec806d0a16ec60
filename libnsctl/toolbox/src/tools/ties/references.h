// What one cluster-wide object names inside namespaces, and what becomes of it without that.
#pragma once

#include <string>
#include <vector>

#include "nsctl/ties.h"
#include "tools/common.h"

namespace nsctl::tools {

// Whether ReferencesOf needs more of this type's objects than their metadata.
bool IsReadWhole(const kube::ResourceType& type);

// Each message goes on from the object's name, and is true before the deletion as after it.
std::vector<Tie> ReferencesOf(ObjectCache& cluster, const kube::ResourceType& type,
                              const Json& object);

// The Service that the client config at `pointer` calls, also through a URL in the cluster's DNS.
// Its `ns` is empty if there is none.
ObjectRef ServiceCalledBy(const Json& owner, const std::string& pointer);

}  // namespace nsctl::tools
