// NSCTL_SIM_SEEDS=FIRST-LAST picks the seeds. A single seed prints its trace.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <optional>
#include <sstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "simulation/run.h"

namespace nsctl::simulation {
namespace {

struct SeedRange {
  std::uint64_t first = 1;
  std::uint64_t last = 1000;
};

std::optional<SeedRange> SeedsFromEnvironment() {
  SeedRange seeds;
  const char* text = std::getenv("NSCTL_SIM_SEEDS");
  if (text == nullptr) return seeds;
  const std::vector<std::string> ends = absl::StrSplit(text, absl::MaxSplits('-', 1));
  if (!absl::SimpleAtoi(ends.front(), &seeds.first) ||
      !absl::SimpleAtoi(ends.back(), &seeds.last) || seeds.first > seeds.last) {
    return std::nullopt;
  }
  return seeds;
}

TEST(Simulation, KeepsTheSafetyRulesAndConverges) {
  constexpr int kMaxFailingSeeds = 10;
  const std::optional<SeedRange> seeds = SeedsFromEnvironment();
  ASSERT_TRUE(seeds) << "NSCTL_SIM_SEEDS must be a seed, or a range such as 1-1000";
  Tally tally;
  int failing = 0;
  for (std::uint64_t seed = seeds->first; failing < kMaxFailingSeeds; ++seed) {
    const auto failures =
        simulation::Run(seed, tally, seeds->first == seeds->last ? &std::cout : nullptr);
    ++tally["seeds"];
    if (!failures.empty()) {
      ++failing;
      ADD_FAILURE() << "replay with NSCTL_SIM_SEEDS=" << seed << ": "
                    << absl::StrJoin(failures, "; ");
    }
    if (seed == seeds->last) break;
  }
  std::cout << absl::StrJoin(tally, ", ", absl::PairFormatter(": ")) << "\n";

  if (tally["seeds"] < 100) return;
  for (const char* event : {"finalized", "blocked passes", "late objects", "late CRDs",
                            "reused names", "finalized by another controller", "crashes"}) {
    EXPECT_GT(tally[event], 0) << "the workload never led to: " << event;
  }
}

// Sweeping a namespace that only a foreign finalizer holds, and taking the
// objects of a namespace created a moment ago for orphans.
TEST(Simulation, SeedsWithRareRacesPass) {
  Tally tally;
  for (const std::uint64_t seed : {6119, 8049, 57786, 58496, 59318}) {
    EXPECT_EQ(absl::StrJoin(simulation::Run(seed, tally, nullptr), "; "), "") << "seed " << seed;
  }
}

TEST(Simulation, ASeedReplaysExactly) {
  const auto trace_of = [](std::uint64_t seed) {
    Tally tally;
    std::ostringstream trace;
    simulation::Run(seed, tally, &trace);
    return trace.str();
  };
  std::string previous;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const std::string trace = trace_of(seed);
    EXPECT_TRUE(trace == trace_of(seed)) << "seed " << seed;
    EXPECT_TRUE(trace != previous) << "seed " << seed;
    previous = trace;
  }
}

}  // namespace
}  // namespace nsctl::simulation
