// Budgets for what is deterministic: requests and virtual time. The times depend on the fake's
// cost model, so recalibrating it can move them.
#include <gtest/gtest.h>

#include "benchmarks/scenarios.h"
#include "common/statistics.h"

namespace nsctl::bench {
namespace {

const double kHoldSeconds = Seconds(ControllerConfig().hold);

TEST(Budget, ABurstCostsLittleMoreThanItsContent) {
  const Batch batch{.namespaces = 100};
  const Figures ours = SimulateBatch(ControllerConfig(), batch);
  const Figures tuned = SimulateBatch(StockConfig().AddWorkers(), batch);
  EXPECT_LE(ours.at("requests_per_namespace"), 12);
  EXPECT_LE(2.5 * (ours.at("seconds") - kHoldSeconds), tuned.at("seconds") - kHoldSeconds);

  const Figures again = SimulateBatch(ControllerConfig(), batch);
  EXPECT_EQ(again.at("seconds"), ours.at("seconds"));
  EXPECT_EQ(again.at("requests_per_namespace"), ours.at("requests_per_namespace"));
}

TEST(Budget, MoreWorkersThanRequestsInFlightCostNothing) {
  const Batch batch{.namespaces = 400};
  EXPECT_LE(SimulateBatch(ControllerConfig{.workers = 64}, batch).at("seconds"),
            1.05 * SimulateBatch(ControllerConfig(), batch).at("seconds"));
}

TEST(Budget, ALargeControlPlaneIsKeptBusy) {
  const Batch batch{.namespaces = 3000, .cost = ControlPlaneCost(32, std::chrono::milliseconds(5))};
  EXPECT_GE(SimulateBatch(ControllerConfig(), batch).at("busy_after_hold"), 0.8);
}

TEST(Budget, UnderALowRateNamespacesGoAllAlong) {
  const Figures slow =
      SimulateBatch(ControllerConfig{.client = {.qps = 50, .burst = 100}}, {.namespaces = 300});
  EXPECT_LE(slow.at("lag_p50_seconds"), 0.6 * slow.at("seconds"));
  EXPECT_LE(slow.at("lag_p90_seconds"), 0.95 * slow.at("seconds"));
}

TEST(Budget, UnderALowRateTheProofStillSharesItsLists) {
  const Figures slow =
      SimulateBatch(ControllerConfig{.client = {.qps = 50, .burst = 100}}, {.namespaces = 500});
  EXPECT_LE(slow.at("requests_per_namespace"), 11.5);
}

TEST(Budget, AnUnusedCrdCostsRequestsForEachSweepNotEachNamespace) {
  const Figures without = SimulateBatch(ControllerConfig(), {.namespaces = 100});
  const Figures with = SimulateBatch(ControllerConfig(), {.namespaces = 100, .unused_crds = 200});
  EXPECT_LE(with.at("requests_per_namespace") - without.at("requests_per_namespace"), 8);
}

TEST(Budget, SteadyArrivalsShareSweepsWithoutWaitingLong) {
  const Figures steady = SimulateBatch(ControllerConfig(), {.namespaces = 100, .per_second = 10});
  EXPECT_LE(steady.at("requests_per_namespace"), 20);
  EXPECT_LE(steady.at("lag_p99_seconds"), kHoldSeconds + 1);
}

TEST(Budget, ALoneNamespaceGoesRightAfterItsHold) {
  const Figures single = SimulateBatch(ControllerConfig(), {.namespaces = 1});
  EXPECT_GE(single.at("seconds"), kHoldSeconds);
  EXPECT_LE(single.at("seconds"), kHoldSeconds + 0.2);
}

TEST(Budget, StuckNamespacesAreQuietAndFinishAtOnce) {
  const Figures stuck = SimulateStuck(ControllerConfig(), 50);
  // Renewing the two watches takes two; no more than that would mean that the span held no recheck.
  EXPECT_GT(stuck.at("waiting_requests_per_minute"), 2);
  EXPECT_LE(stuck.at("waiting_requests_per_minute"), 60);
  EXPECT_LE(stuck.at("release_seconds"), 2);
}

TEST(Budget, StuckNamespacesThatCannotBeWatchedFinishWithinAPoll) {
  EXPECT_LE(SimulateStuck(ControllerConfig(), 50, /*may_watch=*/false).at("release_seconds"), 4);
}

TEST(Budget, ASmallMasterKeepsUpWithParallelE2eSuites) {
  const Figures run = SimulateE2eRun(ControllerConfig(), {.length = std::chrono::minutes(2)});
  EXPECT_LT(run.at("wait_mean_seconds"), kHoldSeconds + 1);
}

}  // namespace
}  // namespace nsctl::bench
