// With default settings, beside the model of the stock controller or with none.
#include "core/scenario.h"
#include "nsctl/fence.h"
#include "policy/fence.h"
#include "stock/stock_model.h"

namespace nsctl {
namespace {

constexpr const char* kPolicies = "validatingadmissionpolicies.admissionregistration.k8s.io";

class Beside : public Scenario {
 protected:
  Beside() : Scenario({.cost = fake::TwoCoreLoopbackCost()}) { config_.guard_reused_names = true; }

  void StartStock(const bench::StockConfig& config = {}, Duration cache_lag = {}) {
    stock_.emplace(
        server_.Connect({.name = "stock", .meets_faults = false, .namespace_cache_lag = cache_lag}),
        config);
  }

  void StartFenced(const bench::StockConfig& config = {}, Duration cache_lag = {}) {
    AddManagersObjects();
    RaiseFence();
    StartStock(config, cache_lag);
    Start();
  }

  // It is too young for the fence.
  void DeleteWithALateSecret(const std::string& ns) {
    server_.SetFaults({.admission_lag = 5s});
    ASSERT_OK(server_.DeleteNamespace(ns));
    clock_->RunFor(4s);
    ASSERT_OK(server_.Create("secrets", ns, "late"));
  }

  void KillMetricsApi() {
    ASSERT_OK(server_.InstallAggregatedApi({"metrics.k8s.io", "samples", "Sample"}));
    ASSERT_OK(server_.SetAggregatedApiUp("metrics.k8s.io", false));
  }

  // Why the last namespace that had to wait was left to stock.
  std::string WhyLeft() const {
    const bool left =
        !events_.blocked.empty() && events_.blocked.back().reason == BlockReason::kLeftToStock;
    return left ? events_.blocked.back().message : "it was not";
  }

  // Deletes `count` namespaces, each of whose names is used again at once. Returns how long they
  // took.
  Duration DeleteAndReuse(int count) {
    for (int i = 0; i < count; ++i) EXPECT_TRUE(server_.CreateE2eNamespace(Name(i)).ok());
    clock_->RunFor(10s);
    std::vector<Handle> reuses;
    server_.OnChange([&](const fake::ObjectChanged& change) {
      if (change.resource != "namespaces" || change.kind != fake::ObjectChanged::Kind::kRemoved) {
        return;
      }
      reuses.push_back(clock_->Schedule(0s, [this, name = std::string(change.name)] {
        ASSERT_OK(server_.CreateE2eNamespace(name));
      }));
    });
    const TimePoint start = clock_->Now();
    for (int i = 0; i < count; ++i) EXPECT_TRUE(server_.DeleteNamespace(Name(i)).ok());
    EXPECT_TRUE(AllGoWithin(30min));
    const Duration took = clock_->Now() - start;
    clock_->RunFor(2min);
    server_.OnChange(nullptr);
    for (int i = 0; i < count; ++i) EXPECT_EQ(server_.CountObjects({}, Name(i)), 14) << Name(i);
    return took;
  }

  static std::string Name(int number) { return "ci-" + std::to_string(number); }
  std::int64_t Finalizes() { return Requests(Verb::kUpdate, "namespaces/finalize"); }

  std::optional<bench::StockModel> stock_;
};

TEST_F(Beside, WithNoFenceANamespaceIsEmptiedByUidAndLeftToStockWithBothCures) {
  AddManagersObjects();
  Start();
  DeleteBurst(1);
  EXPECT_FALSE(AllGoWithin(1h));
  EXPECT_EQ(server_.CountObjects({}, "e2e-0"), 0);
  EXPECT_EQ(Requests(Verb::kDeleteCollection), 0);
  EXPECT_THAT(events_.blocked, SizeIs(1));
  EXPECT_THAT(WhyLeft(), testing::AllOf(HasSubstr("there is no ValidatingAdmissionPolicy"),
                                        HasSubstr("nsctl fence --apply"),
                                        HasSubstr("--guard-reused-names=false")));
  EXPECT_EQ(ConditionOf("e2e-0", "NamespaceDeletionLeftToStock"), "True NoGrounds: " + WhyLeft());

  RaiseFence();
  EXPECT_TRUE(AllGoWithin(11s));
}

TEST_F(Beside, WithNoFenceNothingIsFinalizedWhateverStocksPace) {
  AddManagersObjects();
  StartStock({.workers = 30, .qps = 10, .burst = 10});
  Start();
  DeleteAndReuse(40);
  EXPECT_EQ(Finalizes(), 0);
  EXPECT_GT(Requests(Verb::kDelete), 40 * 10);
}

TEST_F(Beside, WithNoFenceABurstIsNoSlowerThanUnderStockAlone) {
  AddManagersObjects();
  StartStock();
  const auto burst = [this](const std::string& prefix) {
    clock_->RunFor(1min);
    const TimePoint start = clock_->Now();
    DeleteBurst(200, prefix);
    EXPECT_TRUE(AllGoWithin(5min));
    return clock_->Now() - start;
  };
  const Duration alone = burst("first-");
  Start();
  EXPECT_LE(burst("second-"), alone);
}

TEST_F(Beside, LeavingANamespaceWakesAStockControllerThatHasBackedOff) {
  AddManagersObjects();
  StartStock();
  DeleteHolding("a", "pods", R"({"spec":{"nodeName":"n","terminationGracePeriodSeconds":600},
                                 "metadata":{"finalizers":["example.com/hold"]}})");
  Start();
  clock_->RunFor(1min);
  ASSERT_OK(server_.Patch("pods", "a", "thing", kReleased));
  EXPECT_TRUE(AllGoWithin(7s));
  EXPECT_EQ(Finalizes(), 0);
}

TEST_F(Beside, UnderTheFenceABurstGoesByCollectionAndADeadMetricsApiHoldsNone) {
  KillMetricsApi();
  StartFenced({.workers = 60});
  EXPECT_LE(DeleteAndReuse(100), 10s);
  EXPECT_EQ(Finalizes(), 100);
  EXPECT_EQ(Requests(Verb::kDelete, "events"), 0);
}

TEST_F(Beside, TheFenceHoldsThroughALaggingApiserverAndFromFarAway) {
  delay_ = [](const Request&) { return Delay{.serving = 300ms}; };
  StartFenced({.workers = 60, .qps = 100, .burst = 100}, /*cache_lag=*/4s);
  DeleteAndReuse(60);
  EXPECT_GE(Finalizes(), 50);
}

TEST_F(Beside, AShortHoldFreesNoNameSoonerUnderTheFence) {
  config_.hold = 0s;
  StartFenced();
  DeleteBurst(1);
  EXPECT_FALSE(AllGoWithin(4900ms));
  EXPECT_TRUE(AllGoWithin(200ms));
}

TEST_F(Beside, AFenceIsNotTrustedFromTheMomentThatItChanges) {
  config_.client.qps = 100;
  config_.client.burst = 10;
  StartFenced();
  stock_.reset();
  DeleteBurst(100);
  ASSERT_TRUE(clock_->RunUntil([this] { return Finalizes() > 0; }, 1min));
  ASSERT_OK(server_.Delete(kPolicies, "", policy::kFenceName));
  clock_->RunFor(20ms);
  const std::int64_t finalizes = Finalizes();
  const std::int64_t sweeps = Requests(Verb::kDeleteCollection);
  EXPECT_FALSE(AllGoWithin(5min));
  EXPECT_EQ(Finalizes(), finalizes);
  EXPECT_EQ(Requests(Verb::kDeleteCollection), sweeps);
}

TEST_F(Beside, ARemovedFenceIsNoticedForEachLaterDeletionEvenWithNoWatch) {
  StartFenced();
  DeleteBurst(1, "first-");
  ASSERT_TRUE(AllGoWithin(6s));
  server_.SetFaults({.watch_silence = 1});
  ASSERT_OK(server_.Delete(kPolicies, "", policy::kFenceName));
  server_.SetFaults({});
  DeleteBurst(1, "second-");
  ASSERT_TRUE(AllGoWithin(1min));
  EXPECT_EQ(Finalizes(), 1);
}

TEST_F(Beside, AFenceThatMayNotBeWatchedStillServes) {
  server_.SetFaults({.refusals = {{.verb = Verb::kWatch, .resource = kPolicies, .code = 403}}});
  StartFenced();
  stock_.reset();
  DeleteBurst(300);
  EXPECT_TRUE(AllGoWithin(20s));
}

TEST_F(Beside, AFenceThatFailsToBeReadIsTrustedOnceItCanBe) {
  server_.SetFaults({.refusals = {{.resource = kPolicies}}});
  StartFenced();
  stock_.reset();
  DeleteBurst(1);
  EXPECT_FALSE(AllGoWithin(5min));
  EXPECT_THAT(WhyLeft(), HasSubstr("cannot read the fence: 500"));
  server_.SetFaults({});
  EXPECT_TRUE(AllGoWithin(11s));
}

TEST_F(Beside, AnAggregatedGroupCountsAsFencedOnlyOnTheUsersWord) {
  ASSERT_OK(server_.InstallAggregatedApi({"remote.example.com", "gadgets", "Gadget"}));
  StartFenced();
  stock_.reset();
  DeleteBurst(1);
  EXPECT_FALSE(AllGoWithin(1min));
  EXPECT_THAT(WhyLeft(), HasSubstr("--fenced-groups=remote.example.com"));
  config_.fence.aggregated_groups = {"remote.example.com"};
  controller_.reset();
  Start();
  EXPECT_TRUE(AllGoWithin(6s));
}

TEST_F(Beside, ALateObjectGoesByUidAndLeavesTheFenceShut) {
  StartFenced();
  stock_.reset();
  ASSERT_OK(server_.CreateNamespace("shop"));
  DeleteWithALateSecret("shop");
  EXPECT_TRUE(AllGoWithin(2s));
  EXPECT_EQ(Requests(Verb::kDelete, "secrets"), 1);
  EXPECT_EQ(Requests(Verb::kUpdate, "namespaces/status"), 0);
}

TEST_F(Beside, WhereStockHasOpenedTheFenceTheNamespaceIsItsToFinalize) {
  config_.hold = 20s;
  StartFenced();
  ASSERT_OK(server_.CreateNamespace("shop"));
  ASSERT_OK(server_.Create("configmaps", "shop", "thing", kHeld));
  DeleteWithALateSecret("shop");
  clock_->RunFor(10s);
  EXPECT_EQ(server_.CountObjects("secrets", "shop"), 0);
  stock_.reset();
  ASSERT_OK(server_.Patch("configmaps", "shop", "thing", kReleased));
  EXPECT_FALSE(AllGoWithin(1min));
  EXPECT_THAT(WhyLeft(), HasSubstr("the fence has been opened"));
}

TEST_F(Beside, TheWaitForAControllerThatIsNotThereIsPaidOnce) {
  Start();
  DeleteBurst(1, "first-");
  EXPECT_FALSE(AllGoWithin(22s));
  EXPECT_EQ(server_.CountObjects({}, "first-0"), 0);
  EXPECT_THAT(WhyLeft(), HasSubstr("waits once"));
  EXPECT_TRUE(AllGoWithin(1s));
  DeleteBurst(1, "second-");
  EXPECT_TRUE(AllGoWithin(5200ms));
  EXPECT_EQ(Requests(Verb::kDeleteCollection), 0);
}

TEST_F(Beside, AnotherNsctlIsNoReasonToWait) {
  Start();
  const auto other = *Controller::Start(server_.Connect({.name = "other"}), config_);
  DeleteHolding("held", "configmaps", kHeld);
  DeleteBurst(3, "first-");
  clock_->RunFor(10s);
  ASSERT_OK(server_.Patch("configmaps", "held", "thing", kReleased));
  ASSERT_TRUE(AllGoWithin(30s));
  other->Stop();
  DeleteBurst(1, "second-");
  EXPECT_TRUE(AllGoWithin(23s));
}

TEST_F(Beside, EachTraceOfAManagerCountsAgainstStocksAbsence) {
  const auto expect_left = [this](const char* prefix, const char* why) {
    DeleteBurst(1, prefix);
    clock_->RunFor(5min);
    EXPECT_TRUE(server_.HasNamespace(prefix + std::string("0")));
    EXPECT_THAT(WhyLeft(), HasSubstr(why));
  };
  Start();
  DeleteBurst(1);
  ASSERT_TRUE(AllGoWithin(30s));
  ASSERT_OK(server_.Create("leases.coordination.k8s.io", "kube-system", "kube-controller-manager"));
  expect_left("leased-", "without an account for each controller");
  // This manager's controllers have accounts, and none is the namespace controller's.
  ASSERT_OK(server_.Create("serviceaccounts", "kube-system", "service-account-controller"));
  ASSERT_TRUE(AllGoWithin(11s));
  server_.SetFaults(
      {.refusals = {{.verb = Verb::kGet, .resource = "serviceaccounts", .code = 403}}});
  expect_left("unread-", "cannot look for its account");
  server_.SetFaults({});
  ASSERT_OK(server_.Create("serviceaccounts", "kube-system", "namespace-controller"));
  expect_left("account-", "service account exists");
}

// It writes nothing new, and has neither an account nor a Lease.
TEST_F(Beside, AStockControllerThatIsBusyWithStuckNamespacesIsNotTakenForAbsent) {
  StartStock({.workers = 1, .qps = 20, .burst = 20});
  for (int i = 0; i < 40; ++i) DeleteHolding("stuck-" + std::to_string(i), "configmaps", kHeld);
  clock_->RunFor(10min);
  Start();
  DeleteBurst(1);
  clock_->RunFor(10min);
  EXPECT_EQ(Finalizes(), 0);
  EXPECT_THAT(events_.blocked,
              testing::Contains(testing::Field(
                  &Blocked::message, HasSubstr("stock wrote the conditions of namespace stuck-"))));
}

TEST_F(Beside, StocksPassIsNoticedEvenIfTheWatchMissedIt) {
  KillMetricsApi();
  StartStock({.qps = 10, .burst = 10});
  Start();
  DeleteBurst(1);
  clock_->RunFor(1s);
  server_.SetFaults({.watch_silence = 1});
  EXPECT_FALSE(AllGoWithin(10min));
}

TEST_F(Beside, ABacklogOutsideTheSelectorIsNotTakenForStocksAbsence) {
  config_.namespace_selector = "kubernetes.io/metadata.name=ci-0";
  StartStock();
  Start();
  DeleteBurst(300);
  DeleteAndReuse(1);
  EXPECT_EQ(Requests(Verb::kDeleteCollection), 0);
  EXPECT_EQ(Requests(Verb::kDelete, "secrets"), 1);
}

TEST_F(Beside, AFinalizeByHandOnlyMakesItWaitForStockAgain) {
  RaiseFence();
  Start();
  DeleteBurst(1, "first-");
  ASSERT_TRUE(AllGoWithin(30s));
  ASSERT_OK(server_.CreateNamespace("forced"));
  ASSERT_OK(server_.DeleteNamespace("forced"));
  ForceFinalize("forced");
  DeleteBurst(1, "second-");
  clock_->RunFor(30s);
  EXPECT_TRUE(server_.HasNamespace("second-0"));
  EXPECT_THAT(WhyLeft(), testing::Not(HasSubstr("--apply")));
  clock_->RunFor(15s);
  EXPECT_FALSE(server_.HasNamespace("second-0"));
}

TEST_F(Beside, InStocksPlaceWithNoGroundsItWarnsAtStartAndAgainWhenNobodyComes) {
  AddManagersObjects();
  Start();
  EXPECT_THAT(events_.warnings, ElementsAre(HasSubstr("--guard-reused-names=false")));
  DeleteBurst(1);
  clock_->RunFor(1h);
  EXPECT_THAT(events_.warnings, ElementsAre(testing::_, HasSubstr("no stock controller has come")));
}

TEST_F(Beside, StockBeingRefusedAsAnotherUserEndsTheTrustInTheFence) {
  StartFenced();
  stock_.reset();
  DeleteBurst(1);
  const char* refused = R"({"status":{"conditions":[{"type":"NamespaceDeletionContentFailure",
      "status":"True","message":"secrets is forbidden: User \"operator\" cannot deletecollection"}]}})";
  ASSERT_EQ(server_.Call(Method::kPatch, "/api/v1/namespaces/e2e-0/status", refused).status, 200);
  EXPECT_FALSE(AllGoWithin(5min));
  EXPECT_THAT(WhyLeft(), HasSubstr("works as \"operator\""));
}

TEST_F(Beside, ANameIsNeverTakenForTheFencesRefusal) {
  StartFenced();
  stock_.reset();
  DeleteHolding("nsctl-fence", "configmaps");
  const char* failed = R"({"status":{"conditions":[{"type":"NamespaceDeletionContentFailure",
      "status":"True","message":"unexpected items still remain in namespace: nsctl-fence"}]}})";
  ASSERT_EQ(server_.Call(Method::kPatch, "/api/v1/namespaces/nsctl-fence/status", failed).status,
            200);
  EXPECT_TRUE(AllGoWithin(6s));
}

TEST_F(Beside, WhatMayConfineAPodGoesByUidAndStockAloneNeedsOneMorePassForIt) {
  ASSERT_OK(server_.InstallCrd({"example.com", "widgets", "Widget"}));
  StartFenced();
  stock_.reset();
  DeleteHolding("ours", "widgets.example.com");
  EXPECT_TRUE(AllGoWithin(6s));
  EXPECT_EQ(Requests(Verb::kDeleteCollection, "widgets.example.com"), 0);

  controller_.reset();
  StartStock();
  DeleteHolding("stocks", "widgets.example.com");
  EXPECT_TRUE(AllGoWithin(7s));
  EXPECT_EQ(server_.CountRequests({"stock", Verb::kDeleteCollection, "widgets.example.com"}), 2);
}

TEST_F(Beside, ANewFenceIsTrustedOnlyOnceEveryApiserverHasHadTimeToEnforceIt) {
  AddManagersObjects();
  Start();
  DeleteBurst(1);
  clock_->RunFor(4s);
  for (const policy::FencePart& part : policy::FenceParts())
    server_.Call(Method::kPost, part.collection, serialize(part.object));
  EXPECT_FALSE(AllGoWithin(4900ms));
  EXPECT_TRUE(AllGoWithin(2s));
}

TEST_F(Beside, TheFenceIsRemovedOnlyAfterItsWaitAndNotIfItIsAppliedMeanwhile) {
  StartFenced();
  stock_.reset();
  std::optional<absl::StatusOr<bool>> removed;
  const auto remove = [&] {
    removed.reset();
    return RemoveFence(server_.Connect(), config_, [&](auto result) { removed = result; });
  };
  Handle removal = remove();
  DeleteBurst(1);
  EXPECT_FALSE(AllGoWithin(4min));
  EXPECT_THAT(WhyLeft(), HasSubstr("the fence is being removed"));
  const Handle applying = ApplyFence(server_.Connect(), config_, nullptr);
  EXPECT_TRUE(AllGoWithin(20s));
  clock_->RunFor(1min);
  EXPECT_TRUE(absl::IsAborted(removed.value().status()));

  removal = remove();
  clock_->RunFor(5min - 1s);
  EXPECT_TRUE(server_.Get(kPolicies, "", policy::kFenceName));
  clock_->RunFor(2s);
  EXPECT_TRUE(removed.value().value());
  EXPECT_FALSE(server_.Get(kPolicies, "", policy::kFenceName));
}

TEST_F(Beside, NotKnowingWhomItIsTakenForStopsNoDeletion) {
  server_.SetFaults({.refusals = {{.resource = "/nsctl"}}});
  StartFenced();
  stock_.reset();
  DeleteBurst(1);
  EXPECT_TRUE(AllGoWithin(10s));
}

TEST_F(Beside, AnOrderThatMatchesNothingOrCannotBeKeptIsWarnedOf) {
  config_.order = {"cm", "routes"};
  AddManagersObjects();
  StartStock();
  Start();
  DeleteBurst(1);
  ASSERT_TRUE(AllGoWithin(1min));
  EXPECT_THAT(events_.warnings, ElementsAre(HasSubstr("will be emptied, and then left"),
                                            HasSubstr("\"routes\", which matches no"),
                                            HasSubstr("order cannot be kept")));
}

}  // namespace
}  // namespace nsctl
