// Namespaces go while requests keep failing, not only once the server has recovered.
#include <gtest/gtest.h>

#include "nsctl/controller.h"
#include "simulation/world.h"

namespace nsctl::simulation {
namespace {

using namespace std::chrono_literals;

constexpr int kProgressSeeds = 10;

// The seeds in which 20 e2e namespaces all go within `limit`.
int SeedsFinishingWithin(Duration limit, double failing, int crds, bool guard) {
  int finished = 0;
  for (std::uint64_t seed = 1; seed <= kProgressSeeds; ++seed) {
    const auto clock = std::make_shared<fake::VirtualClock>();
    fake::ApiServer server(clock, {.seed = seed,
                                   .cost = fake::TwoCoreLoopbackCost(),
                                   .faults = {.server_error = failing / 2, .reset = failing / 2}});
    for (int i = 0; i < crds; ++i)
      Must(server.InstallCrd({"example.com", fmt::format("kind{}s", i), fmt::format("Kind{}", i)}));
    const ControllerConfig config{.random_seed = seed, .guard_reused_names = guard};
    auto controller =
        Controller::Start(server.Connect({.audit_with_hold = config.hold}), config).value();
    for (int i = 0; i < 20; ++i) {
      Must(server.CreateE2eNamespace(fmt::format("e2e-{}", i)));
      Must(server.DeleteNamespace(fmt::format("e2e-{}", i)));
    }
    if (clock->RunUntil([&] { return server.CountTerminatingNamespaces() == 0; }, limit))
      ++finished;
    EXPECT_EQ(server.CountLeakedObjects(), 0) << "seed " << seed;
    EXPECT_TRUE(server.violations().empty()) << "seed " << seed;
    controller.reset();
    clock->RunFor(1min);
  }
  return finished;
}

TEST(Progress, WithHundredsOfTypesAndOneRequestInFiftyFailing) {
  EXPECT_GE(SeedsFinishingWithin(30s, 0.02, /*crds=*/200, /*guard=*/false), kProgressSeeds - 1);
}

TEST(Progress, WithOneRequestInTenFailing) {
  EXPECT_EQ(SeedsFinishingWithin(2min, 0.1, /*crds=*/0, /*guard=*/false), kProgressSeeds);
  EXPECT_EQ(SeedsFinishingWithin(2min, 0.1, /*crds=*/0, /*guard=*/true), kProgressSeeds);
}

}  // namespace
}  // namespace nsctl::simulation
