// Receipts, and the controller that only observes.
#include "core/scenario.h"

#include "nsctl/explain.h"

namespace nsctl {
namespace {

class Receipts : public Scenario {
 protected:
  void Release(std::string_view resource, const std::string& ns, const std::string& name) {
    ASSERT_OK(server_.Patch(resource, ns, name, kReleased));
  }

  static auto About(Duration expected, Duration slack = 1s) {
    return testing::AllOf(testing::Ge(expected - slack), testing::Le(expected + slack));
  }

  Explanation Explained(const std::string& name) {
    std::optional<Explanation> answer;
    const Handle call =
        Explain(server_.Connect({}), {name}, {}, [&](auto all) { answer = all.value().at(0); });
    clock_->RunUntil([&] { return answer.has_value(); }, 1min);
    return answer.value_or(Explanation());
  }
};

TEST_F(Receipts, SplitTheTimeAndNameWhatHeldItLongestAlsoOnceItHasGone) {
  Start();
  ASSERT_OK(server_.CreateNamespace("shop"));
  ASSERT_OK(server_.Patch("namespaces", "", "shop",
                          R"({"metadata":{"finalizers":["example.com/own"]}})"));
  for (const char* name : {"brief", "slow"})
    ASSERT_OK(server_.Create("configmaps", "shop", name, kHeld));
  ASSERT_OK(server_.DeleteNamespace("shop"));
  clock_->RunFor(30s);
  Release("configmaps", "shop", "brief");
  clock_->RunFor(50s);
  Release("configmaps", "shop", "slow");
  clock_->RunFor(10s);
  EXPECT_THAT(events_.receipts, IsEmpty());
  EXPECT_EQ(events_.terminating.back().own_finalizer, "example.com/own");
  Release("namespaces", "", "shop");
  clock_->RunFor(5s);

  ASSERT_THAT(events_.receipts, SizeIs(1));
  const Receipt& receipt = events_.receipts[0];
  EXPECT_EQ(receipt.outcome, Outcome::kFinalized);
  EXPECT_THAT(receipt.Total(), About(90s, 100ms));
  EXPECT_EQ(receipt.stages[Stage::kHold], 5s);
  EXPECT_THAT(receipt.stages[Stage::kFinalizers], About(85s));
  EXPECT_EQ(receipt.holder, (Holder{"configmaps", "slow", "example.com/hold"}));
  EXPECT_THAT(receipt.held_for, About(75s));
  EXPECT_EQ(Describe(Explained("shop").receipt.value_or(Receipt())), Describe(receipt));
  EXPECT_FALSE(Explained("shop@another-life").receipt);
}

TEST_F(Receipts, AgesComeFromTheClusterSoARestartResetsNone) {
  DeleteHolding("shop", "configmaps", kHeld);
  clock_->RunFor(1h);
  Start();
  EXPECT_THAT(events_.terminating.at(0).age, About(1h));
  controller_->Stop();
  clock_->RunFor(1s);
  EXPECT_EQ(events_.receipts.at(0).outcome, Outcome::kAbandoned);
  Start();
  Release("configmaps", "shop", "thing");
  ASSERT_TRUE(AllGoWithin(1min));
  clock_->RunFor(1s);
  EXPECT_THAT(events_.receipts.at(1).stages[Stage::kUnobserved], About(1h + 2s));
}

TEST_F(Receipts, CostABurstNoRequestAndSlowOnesLeaveEventsAtABoundedRate) {
  Start();
  DeleteBurst(50);
  ASSERT_TRUE(AllGoWithin(1min));
  clock_->RunFor(1s);
  EXPECT_THAT(events_.receipts, SizeIs(50));
  EXPECT_EQ(Requests(Verb::kCreate, "events"), 0);

  config_.slow_deletion = 1s;
  Start();
  DeleteBurst(200, "slow-");
  ASSERT_TRUE(AllGoWithin(1min));
  clock_->RunFor(1min);
  EXPECT_THAT(server_.CountObjects("events", "default"),
              testing::AllOf(testing::Ge(25), testing::Le(30)));
}

TEST_F(Receipts, AnObserverNamesTheSameBlockerAndWritesNothing) {
  config_.observe = config_.leader_election.enabled = true;
  Start();
  DeleteHolding("shop", "configmaps", kHeld);
  clock_->RunFor(20s);
  EXPECT_EQ(events_.blocked.back().reason, BlockReason::kContentRemains);
  // The stock controller's part.
  ASSERT_EQ(server_.Call(Method::kDelete, "/api/v1/namespaces/shop/configmaps").status, 200);
  clock_->RunFor(1h);
  EXPECT_EQ(events_.blocked.back().reason, BlockReason::kFinalizers);
  EXPECT_THAT(events_.blocked.back().message, HasSubstr("example.com/hold in 1 resource"));
  Release("configmaps", "shop", "thing");
  boost::json::value finalized = NamespaceJson("shop");
  finalized.at("spec").as_object().clear();
  ASSERT_EQ(
      server_.Call(Method::kPut, "/api/v1/namespaces/shop/finalize", serialize(finalized)).status,
      200);
  clock_->RunFor(1s);

  ASSERT_THAT(events_.receipts, SizeIs(1));
  EXPECT_EQ(events_.receipts[0].outcome, Outcome::kGone);
  EXPECT_THAT(events_.receipts[0].stages[Stage::kWaitingForStock], About(15s, 3s));
  EXPECT_EQ(events_.receipts[0].holder, (Holder{"configmaps", "thing", "example.com/hold"}));
  absl::Status refusal;
  const Handle call =
      controller_->Delete({"other"}, {}, [&](const auto& answer) { refusal = answer.status(); });
  clock_->RunFor(1s);
  EXPECT_TRUE(absl::IsFailedPrecondition(refusal));
  EXPECT_EQ(Requests(), Requests(Verb::kGet) + Requests(Verb::kList) + Requests(Verb::kWatch));
  EXPECT_LT(Requests(Verb::kList), 200);
}

}  // namespace
}  // namespace nsctl
