// Stand-ins for the kubelet and for the controller that protects volume claims.
#pragma once

#include "cluster/cluster.h"

namespace nsctl::fake {

void RunStandIns(Cluster& cluster, const Collection& collection, const StoredChange& change);

}  // namespace nsctl::fake
