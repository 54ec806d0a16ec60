// One run: one contender on one workload, on a control plane of its own.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "race/workloads.h"
#include "results/results.h"

namespace nsctl::bench {

struct Contender {
  // "nsctl", "beside", "fenced", "stock", "tuned" or "floor".
  std::string kind;
  // For the first three: the program, and flags beyond --kubeconfig.
  std::filesystem::path program;
  std::vector<std::string> flags;
  // It is not the build under test, so its name shows its path.
  bool other_program = false;

  // The kind, another program's path, and the flags.
  std::string Name() const;
};

// Fills a cluster once and saves it in `directory`, so that every run starts from the same bytes.
void PrepareWorkload(const Workload& workload, const std::filesystem::path& directory);

Figures Race(const Workload& workload, const std::filesystem::path& prepared,
             const Contender& contender);

// The processor, memory and server versions.
std::string DescribeMachine();

}  // namespace nsctl::bench
