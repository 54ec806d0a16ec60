// One request's way through the server: faults, a seat, the work, the reply.
#pragma once

#include <memory>

#include "api/api_request.h"
#include "cluster/cluster.h"
#include "timing/capacity.h"
#include "timing/reply_channel.h"

namespace nsctl::fake {

void StartRequestFlow(Cluster& cluster, Capacity& capacity, ApiRequest request,
                      std::shared_ptr<ReplyChannel> channel);

}  // namespace nsctl::fake
