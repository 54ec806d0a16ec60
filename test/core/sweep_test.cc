// What a deletion removes, and what it costs.
#include "core/scenario.h"

namespace nsctl {
namespace {

using Sweeping = Scenario;

TEST_F(Sweeping, ABurstCostsLittleMoreThanItsContent) {
  Start();
  DeleteBurst(200);
  ASSERT_TRUE(AllGoWithin(7s));
  EXPECT_EQ(Requests(Verb::kDeleteCollection), 200 * 9);
  EXPECT_EQ(Requests(Verb::kUpdate, "namespaces/finalize"), 200);
  EXPECT_EQ(Requests(Verb::kUpdate, "namespaces/status"), 0);
  EXPECT_LE(Requests(), 200 * 10 + 70);
}

TEST_F(Sweeping, ARunningPodIsLeftAloneUntilTheHoldEnds) {
  Start();
  DeleteHolding("shop", "pods", R"({"spec":{"nodeName":"a"}})");
  clock_->RunFor(4990ms);
  EXPECT_THAT(*server_.Get("pods", "shop", "thing"), testing::Not(HasSubstr("deletionTimestamp")));
  EXPECT_TRUE(AllGoWithin(3s));
}

class BeforePods : public Scenario, public testing::WithParamInterface<Duration> {};
INSTANTIATE_TEST_SUITE_P(Hold, BeforePods, testing::Values(0s, 5s));

TEST_P(BeforePods, AreMarkedAtFirstSightWhileTheOperatorRuns) {
  // It gives up rule 5 for these types.
  audited_ = false;
  config_.hold = GetParam();
  config_.before_pods = {"widget", "po"};
  ASSERT_OK(server_.InstallCrd({"example.com", "widgets", "Widget"}));
  ASSERT_OK(server_.CreateNamespace("shop"));
  ASSERT_OK(server_.Create("widgets.example.com", "shop", "w", kHeld));
  ASSERT_OK(server_.Create("pods", "shop", "operator", R"({"spec":{"nodeName":"a"}})"));
  Start();
  ASSERT_OK(server_.DeleteNamespace("shop"));
  const auto marked = [&](const char* resource, const char* name) {
    return server_.Get(resource, "shop", name)->find("deletionTimestamp") != std::string::npos;
  };
  ASSERT_TRUE(clock_->RunUntil([&] { return marked("widgets.example.com", "w"); }, 100ms));
  clock_->RunFor(GetParam() * 9 / 10);
  EXPECT_FALSE(marked("pods", "operator"));
  ASSERT_OK(server_.Patch("widgets.example.com", "shop", "w", kReleased));
  EXPECT_TRUE(AllGoWithin(4s));
}

TEST_F(Sweeping, OrderTakesNamesAsKubectlDoes) {
  config_.order = {"route"};
  ASSERT_OK(server_.InstallCrd({"example.com", "routes", "Route"}));
  ASSERT_OK(server_.CreateE2eNamespace("shop"));
  ASSERT_OK(server_.Create("routes.example.com", "shop", "r", kHeld));
  ASSERT_OK(server_.DeleteNamespace("shop"));
  Start();
  clock_->RunFor(1min);
  EXPECT_EQ(server_.CountObjects("secrets", "shop"), 1);
  EXPECT_THAT(events_.warnings, IsEmpty());
}

TEST_F(Sweeping, OnlyUnscheduledPodsGoDuringTheHold) {
  Start();
  DeleteBurst(1);
  clock_->RunFor(4990ms);
  EXPECT_EQ(server_.CountObjects("pods"), 0);
  EXPECT_EQ(server_.CountObjects({}, "e2e-0"), 12);
  ASSERT_TRUE(AllGoWithin(100ms));
  clock_->RunFor(1s);
  ASSERT_THAT(events_.finished, SizeIs(1));
  EXPECT_EQ(events_.finished[0].outcome, Outcome::kFinalized);
  EXPECT_EQ(events_.finished[0].lag, 5s);
}

TEST_F(Sweeping, ManyUnscheduledPodsGoPageByPageWhileTheHoldLasts) {
  ASSERT_OK(server_.CreateNamespace("many"));
  for (int i = 0; i < 400; ++i) ASSERT_OK(server_.Create("pods", "many", std::to_string(i)));
  Start();
  ASSERT_OK(server_.DeleteNamespace("many"));
  clock_->RunFor(4990ms);
  EXPECT_EQ(server_.CountObjects("pods"), 0);
  EXPECT_LT(Requests(Verb::kDeleteCollection, "pods"), 20);
}

TEST_F(Sweeping, ABacklogIsPickedUpAndHeldAfresh) {
  DeleteBurst(3);
  clock_->RunFor(1h);
  Start();
  EXPECT_FALSE(AllGoWithin(3900ms));
  EXPECT_TRUE(AllGoWithin(1s));
}

TEST_F(Sweeping, ActiveAndFinalizedNamespacesDrawNoRequests) {
  ASSERT_OK(server_.CreateE2eNamespace("active"));
  ASSERT_OK(server_.Create("namespaces", "", "done", kHeld));
  ASSERT_OK(server_.DeleteNamespace("done"));
  boost::json::value done = NamespaceJson("done");
  done.at("spec").as_object().clear();
  ASSERT_EQ(server_.Call(Method::kPut, "/api/v1/namespaces/done/finalize", serialize(done)).status,
            200);
  Start();
  clock_->RunFor(30s);
  EXPECT_EQ(Requests(), Requests(Verb::kList, "namespaces") + Requests(Verb::kWatch, "namespaces"));
}

TEST_F(Sweeping, AFewNamespacesDoNotListALargeType) {
  ASSERT_OK(server_.CreateNamespace("others"));
  for (int i = 0; i < 3000; ++i)
    ASSERT_OK(server_.Create("secrets", "others", "s" + std::to_string(i)));
  std::vector<std::string> cluster_wide;
  server_.OnRequest([&](const fake::RequestSeen& seen) {
    if (seen.resource == "secrets" && seen.ns.empty()) cluster_wide.emplace_back(seen.target);
  });
  Start();
  DeleteBurst(3);
  ASSERT_TRUE(AllGoWithin(6s));
  server_.OnRequest(nullptr);
  EXPECT_THAT(cluster_wide, ElementsAre(HasSubstr("limit=200&")));
  EXPECT_EQ(server_.CountObjects("secrets"), 3000);
}

TEST_F(Sweeping, EverySpeedUpCanBeOff) {
  config_.sweep = {.census = false,
                   .planner = false,
                   .early_pods = false,
                   .split_collections = false,
                   .watch_blockers = false,
                   .linger = 0s};
  config_.discovery.cache = false;
  Start();
  DeleteBurst(4);
  ASSERT_TRUE(AllGoWithin(7s));
  EXPECT_GE(Requests(Verb::kDeleteCollection), 4 * 30);
}

TEST_F(Sweeping, ATypeThatAnswers404OnceIsNeitherLeakedNorWrittenOff) {
  server_.SetFaults(
      {.refusals = {
           {.verb = Verb::kList, .resource = "secrets", .code = 404, .times = 1},
           {.verb = Verb::kDeleteCollection, .resource = "configmaps", .code = 405, .times = 1}}});
  Start();
  DeleteBurst(1, "first-");
  ASSERT_TRUE(AllGoWithin(7s));
  const std::int64_t singly = Requests(Verb::kDelete);
  EXPECT_EQ(singly, 1);
  DeleteBurst(1, "second-");
  ASSERT_TRUE(AllGoWithin(7s));
  EXPECT_EQ(Requests(Verb::kDelete), singly);
}

TEST_F(Sweeping, AConflictOnFinalizeTakesOneMoreAttempt) {
  server_.SetFaults({.refusals = {{.resource = "namespaces/finalize", .code = 409, .times = 1}}});
  Start();
  DeleteBurst(1);
  ASSERT_TRUE(AllGoWithin(6s));
  EXPECT_EQ(Requests(Verb::kUpdate, "namespaces/finalize"), 2);
  EXPECT_THAT(events_.blocked, IsEmpty());
}

TEST_F(Sweeping, LosingTheRightToListCrdsHoldsDeletionsOnlyForAWhile) {
  Start();
  DeleteBurst(1, "first-");
  ASSERT_TRUE(AllGoWithin(6s));
  server_.SetFaults(
      {.refusals = {{.resource = "customresourcedefinitions.apiextensions.k8s.io", .code = 403}}});
  DeleteBurst(1, "second-");
  EXPECT_FALSE(AllGoWithin(10min));
  EXPECT_TRUE(AllGoWithin(6min));
  EXPECT_THAT(events_.warnings, testing::Contains(HasSubstr("can be missed")));
}

TEST_F(Sweeping, ACrdThatDiscoveryHasNotCaughtUpWithIsSwept) {
  server_.SetFaults({.discovery_lag = 10min});
  Start();
  ASSERT_OK(server_.InstallCrd({"example.com", "widgets", "Widget"}));
  DeleteHolding("shop", "widgets.example.com");
  EXPECT_TRUE(AllGoWithin(6s));
}

TEST_F(Sweeping, AnAggregatedTypeIsNeverListedClusterWide) {
  ASSERT_OK(server_.InstallAggregatedApi({.group = "ext.example.com",
                                          .plural = "gadgets",
                                          .kind = "Gadget",
                                          .delete_collection = false}));
  int cluster_wide = 0;
  server_.OnRequest([&](const fake::RequestSeen& seen) {
    cluster_wide += seen.resource == "gadgets.ext.example.com" && seen.ns.empty() ? 1 : 0;
  });
  Start();
  for (const char* ns : {"a", "b", "c"}) DeleteHolding(ns, "gadgets.ext.example.com");
  EXPECT_TRUE(AllGoWithin(6s));
  server_.OnRequest(nullptr);
  EXPECT_EQ(cluster_wide, 0);
}

TEST_F(Sweeping, OrderedTypesGoFirstEvenIfALaterOneIsHeldToo) {
  config_.order = {"*.example.com"};
  ASSERT_OK(server_.InstallCrd({"example.com", "widgets", "Widget"}));
  ASSERT_OK(server_.CreateE2eNamespace("shop"));
  ASSERT_OK(server_.Create("widgets.example.com", "shop", "w", kHeld));
  ASSERT_OK(server_.Create("configmaps", "shop", "held", kHeld));
  ASSERT_OK(server_.Delete("configmaps", "shop", "held"));
  ASSERT_OK(server_.DeleteNamespace("shop"));
  Start();
  clock_->RunFor(1min);
  EXPECT_EQ(server_.CountObjects("secrets", "shop"), 1);
  ASSERT_OK(server_.Patch("widgets.example.com", "shop", "w", kReleased));
  clock_->RunFor(1s);
  EXPECT_EQ(server_.CountObjects({}, "shop"), 1);
}

TEST_F(Sweeping, NothingElseGoesWhileDeletingPodsFails) {
  server_.SetFaults({.refusals = {{.resource = "pods", .code = 500}}});
  Start();
  DeleteBurst(2);
  clock_->RunFor(1min);
  EXPECT_EQ(server_.CountObjects({}, "e2e-0"), 14);
  EXPECT_THAT(ConditionOf("e2e-0", "NamespaceContentRemaining"), testing::StartsWith("Unknown"));
  server_.SetFaults({});
  EXPECT_TRUE(AllGoWithin(2min));
}

TEST_F(Sweeping, ASilentWatchIsNoticedAndReplaced) {
  Start();
  server_.SetFaults({.watch_silence = 1});
  DeleteBurst(1);
  clock_->RunFor(1s);
  server_.SetFaults({});
  EXPECT_TRUE(AllGoWithin(90s));
}

TEST_F(Sweeping, TheSelectorLimitsWhatIsTouched) {
  config_.namespace_selector = "team=a";
  ASSERT_OK(server_.Create("namespaces", "", "ours", R"({"metadata":{"labels":{"team":"a"}}})"));
  ASSERT_OK(server_.DeleteNamespace("ours"));
  DeleteBurst(1);
  Start();
  clock_->RunFor(1min);
  EXPECT_FALSE(server_.HasNamespace("ours"));
  EXPECT_EQ(server_.CountObjects({}, "e2e-0"), 14);
}

TEST_F(Sweeping, AllRequestsShareOneRateLimit) {
  config_.client.qps = 5;
  config_.client.burst = 3;
  Start();
  DeleteBurst(10);
  clock_->RunFor(19s);
  EXPECT_LE(Requests(), 3 + 5 * 20);
  EXPECT_TRUE(AllGoWithin(1min));
}

TEST_F(Sweeping, ConcurrencyFallsUnder429sAndRecovers) {
  Start();
  server_.SetFaults({.throttle = 0.3});
  DeleteBurst(50, "throttled-");
  ASSERT_TRUE(
      clock_->RunUntil([&] { return events_.concurrency > 0 && events_.concurrency <= 4; }, 1min));
  server_.SetFaults({});
  DeleteBurst(100, "calm-");
  ASSERT_TRUE(AllGoWithin(2min));
  EXPECT_GE(events_.concurrency, 16);
}

TEST_F(Sweeping, ALoneNamespaceNeedsFewConnections) {
  std::map<TimePoint, int> arrivals;
  server_.OnRequest([&](const fake::RequestSeen&) { ++arrivals[clock_->Now()]; });
  Start();
  DeleteBurst(1);
  EXPECT_TRUE(AllGoWithin(5100ms));
  server_.OnRequest(nullptr);
  for (const auto& [time, count] : arrivals) EXPECT_LE(count, 8);
}

TEST_F(Sweeping, AClusterWideListThatHangsDelaysOnlyOneSweepAndNoOtherType) {
  delay_ = [](const Request& request) {
    return Delay{.serving = request.target.starts_with("/api/v1/secrets") ? 1h : 0h};
  };
  Start();
  DeleteBurst(3, "first-");
  clock_->RunFor(6s);
  EXPECT_EQ(server_.CountObjects({}, "first-0"), 1);
  ASSERT_TRUE(AllGoWithin(40s));
  DeleteBurst(3, "second-");
  EXPECT_TRUE(AllGoWithin(6s));
}

class HangingDeletes : public Scenario, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(, HangingDeletes, testing::Values("secrets", "pods"));

TEST_P(HangingDeletes, DelayOtherNamespacesOnlyOnce) {
  const std::string resource = GetParam();
  delay_ = [&](const Request& request) {
    const bool hangs = request.method == Method::kDelete &&
                       request.target.find("/slow-") != std::string::npos &&
                       request.target.find(resource) != std::string::npos;
    return Delay{.serving = hangs ? 10s : 0s};
  };
  Start();
  for (int i = 0; i < 100; ++i) DeleteHolding("slow-" + std::to_string(i), resource);
  clock_->RunFor(20s);
  for (int i = 0; i < 20; ++i) DeleteHolding("quick-" + std::to_string(i), "configmaps");
  clock_->RunFor(5500ms);
  for (int i = 0; i < 20; ++i) EXPECT_FALSE(server_.HasNamespace("quick-" + std::to_string(i)));
  EXPECT_GT(server_.CountTerminatingNamespaces(), 25);
  EXPECT_TRUE(AllGoWithin(5min));
}

TEST_F(Sweeping, OnePauseOfTheApiserverDoesNotSlowTheRestOfABurst) {
  config_.sweep.early_pods = false;
  const TimePoint resumes = clock_->Now() + 15s;
  delay_ = [&](const Request& request) {
    if (request.method != Method::kDelete) return Delay();
    return Delay{.serving = std::max<Duration>(resumes - clock_->Now(), 100ms)};
  };
  Start();
  for (int i = 0; i < 1000; ++i) DeleteHolding("shop-" + std::to_string(i), "secrets");
  // Four at a time, the deletes would take 25 s after the pause.
  EXPECT_TRUE(AllGoWithin(25s));
}

class LegacySweeping : public Scenario {
 protected:
  LegacySweeping() : Scenario({.aggregated_discovery = false, .cost = {.round_trip = 2ms}}) {}
};

TEST_F(LegacySweeping, FindsEveryTypeGroupByGroup) {
  ASSERT_OK(server_.InstallCrd({"example.com", "widgets", "Widget"}));
  Start();
  DeleteHolding("shop", "widgets.example.com");
  DeleteBurst(2);
  EXPECT_TRUE(AllGoWithin(7s));
}

class SlowSweeping : public Scenario {
 protected:
  SlowSweeping() : Scenario({.request_timeout = 2s, .cost = {.per_item_deleted = 50ms}}) {}
};

TEST_F(SlowSweeping, ACollectionTooBigForOneRequestShrinksWithEachAttempt) {
  config_.sweep.split_collections = false;
  ASSERT_OK(server_.CreateNamespace("huge"));
  for (int i = 0; i < 1500; ++i)
    ASSERT_OK(server_.Create("secrets", "huge", "s" + std::to_string(i)));
  ASSERT_OK(server_.DeleteNamespace("huge"));
  DeleteBurst(1);
  Start();
  EXPECT_TRUE(clock_->RunUntil([&] { return !server_.HasNamespace("e2e-0"); }, 5500ms));
  ASSERT_TRUE(AllGoWithin(2min));
  ASSERT_THAT(events_.blocked, SizeIs(testing::Ge(2)));
  EXPECT_LT(events_.blocked[0].objects_remaining, 1500);
  EXPECT_LT(events_.blocked[1].objects_remaining, events_.blocked[0].objects_remaining);
}

}  // namespace
}  // namespace nsctl
