// Looks up what an object's finalizer is waiting for.
#pragma once

#include <string>
#include <vector>

#include "policy/finalizers.h"
#include "tools/explain/blockers.h"

namespace nsctl::tools {

struct Awaited {
  // If this is an error, `objects` may lack some.
  absl::Status status;
  // In the same namespace: "pods/web".
  std::vector<std::string> objects;
};

Awaited FindAwaited(Diagnosis& diagnosis, policy::KnownFinalizer::Awaits awaits,
                    const kube::ResourceType& type, const Sample& held);

// The VolumeSnapshotContent that a VolumeSnapshot is bound to; null if that cannot be read.
const Json* ContentOfSnapshot(Diagnosis& diagnosis, const kube::ResourceType& type,
                              const Sample& snapshot);

// A namespace controller deletes nothing else while a pod remains. So a pod is stuck for good if
// its finalizer waits for another object to be deleted. These two name such an object, or return
// "".

// The topmost of the pod's owners that has not been deleted.
std::string UndeletedOwnerOf(Diagnosis& diagnosis, const kube::ResourceType& pods,
                             const Sample& pod);
// One that has a third party's finalizer and has not been deleted.
std::string UndeletedOperand(const Diagnosis& diagnosis);

}  // namespace nsctl::tools
