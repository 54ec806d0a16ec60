// Stand-ins for the kubelet and for the controller that protects volume claims.
#pragma once

#include "cluster.h"

namespace nsctl::fake {

void RunStandIns(Cluster& cluster, const Collection& collection, const Change& change);

}  // namespace nsctl::fake
