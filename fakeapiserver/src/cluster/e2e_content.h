// What a namespace holds at the end of a typical Kubernetes end-to-end test.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cluster/cluster.h"

namespace nsctl::fake {

struct E2eObject {
  std::shared_ptr<Collection> collection;
  std::string name;
  std::shared_ptr<const Content> content;
};

// Those of its 14 objects whose types the cluster serves.
std::vector<E2eObject> E2eContent(const Cluster& cluster);

}  // namespace nsctl::fake
