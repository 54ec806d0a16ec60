// What a live run measures of the cluster itself, so that a simulation can be calibrated with it.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "arena/client.h"
#include "common/watch.h"
#include "harness/shape.h"

namespace nsctl::bench {

// As in Result::cluster.
using ClusterFigures = std::map<std::string, double>;

// Nothing if they cannot be listed.
std::optional<std::int64_t> CountNodes(Client& client);

// Creates and deletes `objects` config maps in `ns`, several times over. Throws if that is refused.
ClusterFigures ProbeCluster(Client& client, const std::string& ns, int objects);

// Times how long one namespace's pods and custom objects stay once they have been deleted.
class LingerProbe {
 public:
  LingerProbe(Client& client, const Shape& shape, const std::string& ns);

  // The slowest of each, if any stayed.
  const ClusterFigures& figures() const { return figures_; }

 private:
  void Follow(const std::string& collection, const char* figure);

  Client& client_;
  // By UID.
  std::map<std::string, TimePoint> deleted_at_;
  ClusterFigures figures_;
  std::list<Watch> watches_;
};

}  // namespace nsctl::bench
