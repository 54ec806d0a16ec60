// One request's way through the server: faults, a seat, the work, the reply.
#pragma once

#include <memory>

#include "call.h"
#include "capacity.h"
#include "cluster.h"
#include "exchange.h"

namespace nsctl::fake {

void StartJob(Cluster& cluster, Capacity& capacity, Call call, std::shared_ptr<Exchange> exchange);

}  // namespace nsctl::fake
