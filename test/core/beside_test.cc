// With default settings, beside the model of the stock controller or with none.
#include "core/scenario.h"
#include "kube/fence.h"
#include "stock/stock_model.h"

namespace nsctl {
namespace {

constexpr const char* kPolicies = "validatingadmissionpolicies.admissionregistration.k8s.io";

class Beside : public Scenario {
 protected:
  Beside() : Scenario({.cost = fake::TwoCoreLoopbackCost()}) { config_.guard_reused_names = true; }

  void StartStock(const bench::StockConfig& config = {}) {
    stock_.emplace(server_.Connect({.name = "stock"}), config);
  }

  // By the end its backoff is long, and its passes write nothing.
  void LetStockFailOnANamespace() {
    ASSERT_OK(server_.InstallAggregatedApi({"metrics.k8s.io", "samples", "Sample"}));
    ASSERT_OK(server_.SetAggregatedApiUp("metrics.k8s.io", false));
    stock_.emplace(server_.Connect({.name = "stock", .meets_faults = false}), bench::StockConfig());
    DeleteBurst(1);
    clock_->RunFor(1min);
  }

  void RaiseFence() {
    const kube::Fence fence = kube::FenceObjects();
    const std::string path = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic";
    ASSERT_EQ(server_.Call(Method::kPost, path + "ies", serialize(fence.policy)).status, 201);
    ASSERT_EQ(server_.Call(Method::kPost, path + "ybindings", serialize(fence.binding)).status,
              201);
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
    EXPECT_TRUE(AllGoWithin(5min));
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

TEST_F(Beside, ALoneNamespaceIsEmptiedAndLeftToStock) {
  StartStock();
  Start();
  DeleteAndReuse(1);
  EXPECT_EQ(Finalizes(), 0);
  EXPECT_EQ(Requests(Verb::kDeleteCollection), 0);
  EXPECT_GT(Requests(Verb::kDelete), 0);
}

TEST_F(Beside, MostOfABurstIsFinalizedBehindStocksBack) {
  StartStock();
  Start();
  EXPECT_LE(DeleteAndReuse(300), 16s);
  EXPECT_GE(Finalizes(), 220);
}

TEST_F(Beside, ADistantControllerIsSafeToo) {
  delay_ = [](const Request&) { return Delay{.serving = 600ms}; };
  StartStock();
  Start();
  DeleteAndReuse(100);
}

TEST_F(Beside, ANamespaceThatStockCannotFinishGoesBetweenItsPasses) {
  ASSERT_OK(server_.InstallAggregatedApi({"metrics.k8s.io", "samples", "Sample"}));
  ASSERT_OK(server_.SetAggregatedApiUp("metrics.k8s.io", false));
  StartStock();
  Start();
  EXPECT_LE(DeleteAndReuse(3), 1min);
  EXPECT_EQ(Finalizes(), 3);
}

// While pods remain, stock's conditions say that all is removed, as a nudge would.
TEST_F(Beside, ANudgeThatChangesNothingDoesNotMakeStockOverdue) {
  StartStock();
  DeleteHolding("a", "pods", R"({"spec":{"nodeName":"n","terminationGracePeriodSeconds":80},
                                 "metadata":{"finalizers":["example.com/hold"]}})");
  clock_->RunFor(12s);
  ASSERT_OK(server_.Patch("pods", "a", "thing", kReleased));
  Start();
  EXPECT_TRUE(AllGoWithin(1min));
  EXPECT_EQ(Finalizes(), 0);
}

TEST_F(Beside, StockIsNotOverdueUntilOurNudgeHasLanded) {
  LetStockFailOnANamespace();
  server_.SetFaults({.refusals = {{.resource = "namespaces/status"}}});
  Start();
  EXPECT_FALSE(AllGoWithin(50s));
  server_.SetFaults({});
  EXPECT_TRUE(AllGoWithin(3min));
}

TEST_F(Beside, AStockPassIsNoticedEvenIfTheWatchMissedBothItAndOurNudge) {
  LetStockFailOnANamespace();
  server_.SetFaults({.watch_silence = 1});
  Start();
  EXPECT_FALSE(AllGoWithin(50s));
  EXPECT_GT(Requests(Verb::kUpdate, "namespaces/status"), 0);
  server_.SetFaults({});
  EXPECT_TRUE(AllGoWithin(3min));
}

TEST_F(Beside, UnderTheFenceNothingIsLeftToStock) {
  RaiseFence();
  StartStock({.workers = 60});
  Start();
  DeleteAndReuse(20);
  EXPECT_EQ(Finalizes(), 20);
}

TEST_F(Beside, AFenceThatIsSlowToBeReadIsNotTakenForBeingAlone) {
  RaiseFence();
  server_.SetFaults({.refusals = {{.resource = kPolicies, .times = 20}}});
  Start();
  DeleteBurst(1, "first-");
  ASSERT_TRUE(AllGoWithin(1min));
  DeleteBurst(1, "second-");
  ASSERT_TRUE(AllGoWithin(10s));
  EXPECT_EQ(Requests(Verb::kDeleteCollection), 0);
}

TEST_F(Beside, AFenceThatCanNeverBeReadIsNotAwaitedForEver) {
  server_.SetFaults({.refusals = {{.resource = kPolicies}}});
  Start();
  DeleteBurst(1);
  EXPECT_TRUE(AllGoWithin(70s));
}

TEST_F(Beside, TheWaitForAControllerThatIsNotThereIsPaidOnce) {
  Start();
  DeleteBurst(1, "first-");
  EXPECT_FALSE(AllGoWithin(12s));
  EXPECT_EQ(server_.CountObjects({}, "first-0"), 0);
  EXPECT_TRUE(AllGoWithin(3s));
  DeleteBurst(1, "second-");
  EXPECT_TRUE(AllGoWithin(5200ms));
  EXPECT_EQ(Requests(Verb::kDeleteCollection), 9);
  EXPECT_THAT(events_.warnings, ElementsAre(HasSubstr("guard_reused_names")));
}

TEST_F(Beside, TheWaitEndsEvenIfItsListTakesManyPages) {
  config_.client.page_size = 2;
  Start();
  DeleteHolding("a", "configmaps", kHeld);
  clock_->RunFor(10s);
  ASSERT_OK(server_.Patch("configmaps", "a", "thing", kReleased));
  EXPECT_TRUE(AllGoWithin(30s));
}

TEST_F(Beside, ANewControllerManagerPutsStocksAbsenceInDoubt) {
  Start();
  DeleteBurst(1);
  ASSERT_TRUE(AllGoWithin(20s));
  ASSERT_OK(server_.Create("leases.coordination.k8s.io", "kube-system", "kube-controller-manager",
                           R"({"spec":{"holderIdentity":"restarted"}})"));
  StartStock();
  DeleteAndReuse(1);
  EXPECT_EQ(Finalizes(), 1);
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

TEST_F(Beside, AnOrderThatMatchesNothingOrCannotBeKeptIsWarnedOf) {
  config_.order = {"cm", "routes"};
  StartStock();
  Start();
  DeleteBurst(1);
  ASSERT_TRUE(AllGoWithin(1min));
  EXPECT_THAT(events_.warnings, ElementsAre(HasSubstr("\"routes\", which matches no"),
                                            HasSubstr("order cannot be kept")));
}

}  // namespace
}  // namespace nsctl
