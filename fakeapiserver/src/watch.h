// Streams a collection's changes to one client.
#pragma once

#include "call.h"
#include "cluster.h"
#include "exchange.h"

namespace nsctl::fake {

// Throws ApiError before sending anything. The watch lasts as long as the exchange.
void StartWatch(Cluster& cluster, const Call& call, Exchange& exchange);

}  // namespace nsctl::fake
