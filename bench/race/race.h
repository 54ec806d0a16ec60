// One run: one contender on one workload, on a control plane of its own.
#pragma once

#include <filesystem>
#include <string>

#include "nsctl/bench.h"
#include "race/contenders.h"
#include "race/workloads.h"

namespace nsctl::bench {

Result::Run Race(const Workload& workload, const std::filesystem::path& prepared,
                 const Contender& contender);

std::string ServerVersions();

// The processor, memory and server versions.
std::string DescribeMachine();

}  // namespace nsctl::bench
