// Clusters that are filled once and saved, so that every run starts from the same bytes.
#pragma once

#include <filesystem>

#include "race/workloads.h"

namespace nsctl::bench {

// The workload's saved cluster in `store`, which is made if it is not there. Its name depends on
// the content and the servers' versions, so workloads may share one, and none goes stale.
std::filesystem::path PreparedCluster(const Workload& workload, const std::filesystem::path& store);

}  // namespace nsctl::bench
