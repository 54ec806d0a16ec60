// `clear_early`. The fake's audit holds each case to rules 5 and 9 as well.
#include "core/scenario.h"

namespace nsctl {
namespace {

constexpr const char* kNetworkPolicies = "networkpolicies.networking.k8s.io";
constexpr const char* kRunningPod = R"({"spec":{"nodeName":"node"}})";

class Clearing : public Scenario {
 protected:
  void SetUp() override {
    config_.clear_early = true;
    ASSERT_OK(server_.InstallCrd({"example.com", "widgets", "Widget"}));
    ASSERT_OK(server_.CreateE2eNamespace("shop"));
    ASSERT_OK(server_.Create("pods", "shop", "web", kRunningPod));
  }

  void DeleteAndRunToTheHoldsEnd() {
    Start();
    ASSERT_OK(server_.DeleteNamespace("shop"));
    clock_->RunFor(4900ms);
  }

  void ExpectNothingToBeCleared() {
    const std::int64_t before = server_.CountObjects({}, "shop");
    DeleteAndRunToTheHoldsEnd();
    EXPECT_EQ(server_.CountObjects({}, "shop"), before);
    EXPECT_EQ(Requests(Verb::kDelete) + Requests(Verb::kDeleteCollection), 0);
  }
};

TEST_F(Clearing, LeavesOnlyTheProofForAfterTheHold) {
  DeleteAndRunToTheHoldsEnd();
  EXPECT_EQ(server_.CountObjects({}, "shop"), 0);
  EXPECT_EQ(server_.CountTerminatingNamespaces(), 1);
  EXPECT_TRUE(AllGoWithin(200ms));
  EXPECT_THAT(events_.blocked, IsEmpty());
}

TEST_F(Clearing, OthersShareASweepWhileTheFirstOnesPodsStop) {
  // As on a real clock, no timer is then exactly on time.
  config_.sweep.linger = 610ms;
  Start();
  ASSERT_OK(server_.DeleteNamespace("shop"));
  clock_->RunFor(10ms);
  for (int i = 0; i < 20; ++i) {
    const std::string ns = "more-" + std::to_string(i);
    ASSERT_OK(server_.CreateNamespace(ns));
    ASSERT_OK(server_.Create("pods", ns, "web", kRunningPod));
    ASSERT_OK(server_.DeleteNamespace(ns));
  }
  clock_->RunFor(4s);
  EXPECT_EQ(server_.CountObjects("pods"), 0);
}

TEST_F(Clearing, SparesWhatConfinesPodsAndWhatItDoesNotKnow) {
  ASSERT_OK(server_.InstallAggregatedApi({"example.org", "gadgets", "Gadget"}));
  const std::vector<std::string> spared = {kNetworkPolicies, "resourcequotas", "limitranges",
                                           "widgets.example.com", "gadgets.example.org"};
  for (const std::string& type : spared) ASSERT_OK(server_.Create(type, "shop", "kept"));
  DeleteAndRunToTheHoldsEnd();
  for (const std::string& type : spared) EXPECT_EQ(server_.CountObjects(type, "shop"), 1) << type;
  EXPECT_EQ(server_.CountObjects({}, "shop"), spared.size());
  EXPECT_TRUE(AllGoWithin(1s));
}

TEST_F(Clearing, ALatePodDoesNotOutliveItsNetworkPolicy) {
  server_.SetFaults({.admission_lag = 5s});
  ASSERT_OK(server_.Create(kNetworkPolicies, "shop", "deny"));
  DeleteAndRunToTheHoldsEnd();
  ASSERT_EQ(server_.CountObjects({}, "shop"), 1);
  ASSERT_OK(server_.Create("pods", "shop", "late", kRunningPod));
  ASSERT_OK(server_.Create("secrets", "shop", "late"));
  ASSERT_TRUE(
      clock_->RunUntil([&] { return server_.CountObjects(kNetworkPolicies, "shop") == 0; }, 1min));
  EXPECT_EQ(server_.CountObjects("pods", "shop"), 0);
  EXPECT_TRUE(AllGoWithin(1s));
}

TEST_F(Clearing, LeavesTheHoldToAnObjectsOperator) {
  // It is not on the first page that a lone namespace's census reads.
  ASSERT_OK(server_.Create("widgets.example.com", "shop", "a"));
  ASSERT_OK(server_.Create("widgets.example.com", "shop", "b", kHeld));
  ExpectNothingToBeCleared();
}

TEST_F(Clearing, LeavesTheHoldToAnAggregatedObjectsOperator) {
  ASSERT_OK(server_.InstallAggregatedApi({"example.org", "gadgets", "Gadget"}));
  ASSERT_OK(server_.Create("gadgets.example.org", "shop", "a", kHeld));
  ExpectNothingToBeCleared();
}

TEST_F(Clearing, LeavesTheHoldToTheNamespacesOperator) {
  ASSERT_OK(server_.Patch("namespaces", "", "shop", kHeld));
  ExpectNothingToBeCleared();
}

TEST_F(Clearing, DoesNotBeginWhileAnApiIsDown) {
  ASSERT_OK(server_.InstallAggregatedApi({"example.org", "gadgets", "Gadget"}));
  ASSERT_OK(server_.SetAggregatedApiUp("example.org", false));
  ExpectNothingToBeCleared();
}

TEST_F(Clearing, AReadThatHangsDelaysNothingAfterTheHold) {
  delay_ = [this, until = clock_->Now() + 3s](const Request& request) {
    const bool hangs =
        clock_->Now() < until && request.target.find("/widgets") != std::string::npos;
    return Delay{.serving = hangs ? 1h : 0h};
  };
  ExpectNothingToBeCleared();
  EXPECT_TRUE(AllGoWithin(3s));
}

TEST_F(Clearing, WhatTheHoldHadNoTimeForGoesAfterIt) {
  config_.client.qps = 100;
  config_.client.burst = 100;
  Start();
  DeleteBurst(200);
  const std::int64_t before = server_.CountObjects();
  clock_->RunFor(5s);
  EXPECT_LT(server_.CountObjects(), before - 400);
  EXPECT_GT(server_.CountObjects("secrets"), 1);
  EXPECT_TRUE(AllGoWithin(20s));
}

}  // namespace
}  // namespace nsctl
