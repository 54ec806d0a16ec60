// Waits for a live cluster's controllers, so that what is timed is a namespace at work.
#pragma once

#include <string>
#include <vector>

#include "arena/client.h"
#include "harness/population.h"
#include "harness/progress.h"

namespace nsctl::bench {

// Does not wait for a pod that no node can take. Returns what did not come up, or nothing.
std::string AwaitSettled(Client& client, const std::vector<std::string>& namespaces,
                         const Population& population, Duration timeout, Progress& progress);

}  // namespace nsctl::bench
