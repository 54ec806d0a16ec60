// Waits for a live cluster's controllers, so that what is timed is a namespace at work.
#pragma once

#include <string>
#include <vector>

#include "arena/client.h"
#include "harness/population.h"

namespace nsctl::bench {

// Returns what did not come up within `timeout`, or nothing.
std::string AwaitSettled(Client& client, const std::vector<std::string>& namespaces,
                         const Population& population, Duration timeout);

}  // namespace nsctl::bench
