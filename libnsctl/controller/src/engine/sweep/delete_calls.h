// The requests that remove content. Each path is built from the namespace's name,
// never from what an object claims (safety rule 3).
#pragma once

#include <string>

#include "kube/api_client.h"
#include "policy/object_counts.h"

namespace nsctl::controller {

kube::Call DeleteCollectionCall(const kube::ResourceType& type, const std::string& ns,
                                policy::Haste haste, bool marked);

// It can hit only the object with that UID.
kube::Call DeleteObjectCall(const kube::ResourceType& type, const std::string& ns,
                            const policy::ObjectId& object, policy::Haste haste);

// Removes the built-in finalizers from this version of the object.
kube::Call ReleaseObjectCall(const kube::ResourceType& type, const std::string& ns,
                             const kube::ObjectMeta& object);

}  // namespace nsctl::controller
