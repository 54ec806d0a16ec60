// All that a namespace holds once its controllers have acted on a shape.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "harness/cluster_model.h"
#include "harness/shape.h"

namespace nsctl::bench {

struct Population {
  // The shape's objects as a simulation stores them, and then those that the cluster adds.
  std::vector<ShapeObject> objects;
  // The latter, by type.
  std::map<std::string, int> made;
  // The service accounts without which a pod would be refused, where the shape lacks them.
  std::vector<ShapeObject> accounts;
  // How long each running pod takes to stop, by name.
  std::map<std::string, Duration> pod_stops;
  // The running pods that are sure to be there: not a Job's, nor a DaemonSet's.
  std::int64_t lasting_pods = 0;
  // What the user should know of the assumptions.
  std::vector<std::string> notes;
};

// Throws BadInput if so many copies of it would be too many objects or bytes.
Population Populate(const Shape& shape, const ClusterModel& model, int namespaces);

}  // namespace nsctl::bench
