// NSCTL_SIM_SEEDS=FIRST-LAST picks the seeds. A single seed prints its trace.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <optional>
#include <sstream>
#include <utility>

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

  // A shorter run may miss the rarer ones.
  if (std::cmp_less(tally["seeds"], SeedRange().last)) return;
  for (const char* event : {"finalized unguarded",
                            "finalized behind the fence",
                            "finalized behind a lagging fence",
                            "finalized with no stock controller",
                            "stock's restarts",
                            "stuck namespaces in stock's backlog",
                            "left to stock",
                            "finalized by hand",
                            "blocked passes",
                            "late objects",
                            "late CRDs",
                            "late objects removed",
                            "reused names",
                            "names deleted twice in one sweep",
                            "crashes",
                            "pauses",
                            "operators that had their time",
                            "objects cleared during the hold",
                            "late pods after clearing",
                            "worlds whose faults never stop"}) {
    EXPECT_GT(tally[event], 0) << "the workload never led to: " << event;
  }
}

// The first seed in which the sabotage leads to a failure that holds `text`.
std::optional<std::uint64_t> FirstSeedToCatch(Sabotage sabotage, const std::string& text) {
  Tally tally;
  for (std::uint64_t seed = 1; seed <= 1000; ++seed) {
    for (const std::string& failure : Run(seed, tally, nullptr, sabotage)) {
      if (failure.find(text) == std::string::npos) continue;
      std::cout << "seed " << seed << ": " << failure << "\n";
      return seed;
    }
  }
  return std::nullopt;
}

TEST(Simulation, CatchesANameFreedUnderStock) {
  EXPECT_TRUE(FirstSeedToCatch(Sabotage::kGuardOff, "rule 8: stock hits the next owner"));
}

TEST(Simulation, CatchesNsctlHittingANamesNextOwner) {
  EXPECT_TRUE(FirstSeedToCatch(Sabotage::kGuardOff, "touches a new namespace that reuses a name"));
}

TEST(Simulation, CatchesADeleteDuringTheHold) {
  EXPECT_TRUE(FirstSeedToCatch(Sabotage::kHalfTheHold, "rule 9"));
}

TEST(Simulation, CatchesClearingThatWasNotAskedFor) {
  EXPECT_TRUE(FirstSeedToCatch(Sabotage::kClearsUnasked, "rule 9"));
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
