// Streams a collection's changes to one client.
#pragma once

#include "api/api_request.h"
#include "cluster/cluster.h"
#include "timing/reply_channel.h"

namespace nsctl::fake {

// Throws ApiError before sending anything. The watch lasts as long as the channel.
void StartWatch(Cluster& cluster, const ApiRequest& request, ReplyChannel& channel);

}  // namespace nsctl::fake
