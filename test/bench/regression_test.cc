// Budgets for what is deterministic: requests and virtual time. The times depend on the fake's
// cost model, so recalibrating it can move them.
#include <gtest/gtest.h>

#include "simulated/scenarios.h"

namespace nsctl::bench {
namespace {

const double kHoldSeconds = Seconds(ControllerConfig().hold);

TEST(Budget, ABurstCostsLittleMoreThanItsContent) {
  const Batch batch{.namespaces = 100};
  const Measured ours = SimulateBatch(ControllerConfig(), batch);
  const Measured tuned = SimulateBatch(StockConfig().AddWorkers(), batch);
  EXPECT_LE(ours.requests_per_namespace, 12);
  EXPECT_LE(2.5 * (ours.seconds - kHoldSeconds), tuned.seconds - kHoldSeconds);

  const Measured again = SimulateBatch(ControllerConfig(), batch);
  EXPECT_EQ(again.seconds, ours.seconds);
  EXPECT_EQ(again.requests_per_namespace, ours.requests_per_namespace);
}

TEST(Budget, MoreWorkersThanRequestsInFlightCostNothing) {
  const Batch batch{.namespaces = 400};
  EXPECT_LE(SimulateBatch(ControllerConfig{.workers = 64}, batch).seconds,
            1.05 * SimulateBatch(ControllerConfig(), batch).seconds);
}

TEST(Budget, AnUnusedCrdCostsRequestsForEachSweepNotEachNamespace) {
  const Measured without = SimulateBatch(ControllerConfig(), {.namespaces = 100});
  const Measured with = SimulateBatch(ControllerConfig(), {.namespaces = 100, .unused_crds = 200});
  EXPECT_LE(with.requests_per_namespace - without.requests_per_namespace, 8);
}

TEST(Budget, SteadyArrivalsShareSweepsWithoutWaitingLong) {
  const Measured steady = SimulateBatch(ControllerConfig(), {.namespaces = 100, .per_second = 10});
  EXPECT_LE(steady.requests_per_namespace, 20);
  EXPECT_LE(steady.lifetime.p99, kHoldSeconds + 1);
}

TEST(Budget, ALoneNamespaceGoesRightAfterItsHold) {
  const Measured single = SimulateBatch(ControllerConfig(), {.namespaces = 1});
  EXPECT_GE(single.seconds, kHoldSeconds);
  EXPECT_LE(single.seconds, kHoldSeconds + 0.2);
}

TEST(Budget, StuckNamespacesAreQuietAndFinishAtOnce) {
  const StuckMeasured stuck = SimulateStuck(ControllerConfig(), 50);
  // Renewing the two watches takes two; no more than that would mean that the span held no recheck.
  EXPECT_GT(stuck.requests_per_minute, 2);
  EXPECT_LE(stuck.requests_per_minute, 60);
  EXPECT_LE(stuck.release_seconds, 2);
}

TEST(Budget, StuckNamespacesThatCannotBeWatchedFinishWithinAPoll) {
  EXPECT_LE(SimulateStuck(ControllerConfig(), 50, /*may_watch=*/false).release_seconds, 4);
}

TEST(Budget, ASmallMasterKeepsUpWithParallelE2eSuites) {
  const E2eRunMeasured run =
      SimulateE2eRun(ControllerConfig(), {.length = std::chrono::minutes(2)});
  EXPECT_LT(run.all.lag.mean, kHoldSeconds + 1);
}

}  // namespace
}  // namespace nsctl::bench
