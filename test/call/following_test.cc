// What a host learns of a deletion that is under way, or that a stop cuts short.
#include "call/calls.h"
#include "nsctl/delete.h"

namespace nsctl {
namespace {

class Following : public Calls {
 protected:
  Following() : Calls({.cost = fake::TwoCoreLoopbackCost()}) {}

  void CreateSecrets(int count) {
    ASSERT_OK(server_.CreateNamespace("shop"));
    for (int i = 0; i < count; ++i) ASSERT_OK(server_.Create("secrets", "shop", std::to_string(i)));
  }
};

TEST_F(Following, ThirtyThousandSecretsAreCountedDownAboutOnceASecond) {
  CreateSecrets(30'000);
  Start();
  ASSERT_OK(server_.DeleteNamespace("shop"));
  int seconds = 0;
  int silence = 0;
  int longest_silence = 0;
  for (; server_.HasNamespace("shop"); ++seconds) {
    const std::size_t before = events_.progress.size();
    clock_->RunFor(1s);
    ASSERT_LE(events_.progress.size(), before + 1);
    silence = events_.progress.size() == before && seconds > 5 ? silence + 1 : 0;
    longest_silence = std::max(longest_silence, silence);
  }
  RecordProperty("seconds", seconds);
  RecordProperty("events", static_cast<int>(events_.progress.size()));
  RecordProperty("longest_silence", longest_silence);
  EXPECT_LE(longest_silence, 3);
  ASSERT_GE(events_.progress.size(), 6);
  EXPECT_EQ(events_.progress.front().stage, Stage::kHold);
  const NamespaceProgress& last = events_.progress.back();
  EXPECT_EQ(last.stage, Stage::kDeleting);
  EXPECT_GT(last.objects_gone, 20'000);
  EXPECT_EQ(last.objects_gone + last.objects_left, 30'000);
}

TEST_F(Following, WhatAFinalizerKeepsCountsAsLeftUntilItGoes) {
  CreateSecrets(5);
  for (const char* name : {"a", "b"}) ASSERT_OK(server_.Create("configmaps", "shop", name, kHeld));
  Start();
  ASSERT_OK(server_.DeleteNamespace("shop"));
  const auto last = [&] {
    clock_->RunFor(10min);
    const NamespaceProgress& event = events_.progress.back();
    return std::tuple(event.stage, event.objects_gone, event.objects_left);
  };
  EXPECT_EQ(last(), std::tuple(Stage::kFinalizers, 5, 2));
  ASSERT_OK(server_.Patch("configmaps", "shop", "a", kReleased));
  EXPECT_EQ(last(), std::tuple(Stage::kFinalizers, 6, 1));
  EXPECT_LE(events_.progress.size(), 5);
}

TEST_F(Following, WhatGoesBeforeTheLastTypeIsReadCountsAsGone) {
  delay_ = [](const Request& request) {
    return Delay{.serving = request.target.find("/leases") != std::string::npos ? 1s : 0s};
  };
  CreateSecrets(3);
  ASSERT_OK(server_.Create("configmaps", "shop", "a", kHeld));
  Start();
  ASSERT_OK(server_.DeleteNamespace("shop"));
  clock_->RunFor(10s);
  EXPECT_EQ(events_.progress.back().objects_gone, 3);
  EXPECT_EQ(events_.progress.back().objects_left, 1);
}

TEST_F(Following, DeleteNamespacesSumsTheObjects) {
  CreateSecrets(10'000);
  const std::string uid(NamespaceJson("shop").at_pointer("/metadata/uid").as_string());
  std::vector<std::int64_t> left_in_between;
  const DeleteOptions options{.controller = config_,
                              .on_objects = [&](std::int64_t gone, std::int64_t left) {
                                if (gone > 0 && left > 0) left_in_between.push_back(left);
                              }};
  Answers<DeletionReport> report;
  const Handle call = DeleteNamespaces(server_.Connect({}), {.namespaces = {{"shop", uid}}},
                                       options, report.Sink());
  EXPECT_EQ(Await(report).value().changes.at(0).result, Change::Result::kDone);
  EXPECT_GE(left_in_between.size(), 2);
  EXPECT_TRUE(std::ranges::is_sorted(left_in_between, std::greater()));
}

TEST_F(Following, AStopSaysThatItAbandonedWhatItHadInHand) {
  Start();
  DeleteHolding("shop", "configmaps", kHeld);
  clock_->RunFor(6s);
  controller_->Stop();
  clock_->RunFor(1s);
  EXPECT_THAT(Describe(events_.receipts.at(0)), testing::StartsWith("was abandoned after 6s ("));
}

TEST_F(Following, AStopInMidBurstLeavesAReceiptForEachThatItFinalized) {
  config_.leader_election.enabled = true;
  Start();
  DeleteBurst(400);
  ASSERT_TRUE(clock_->RunUntil([&] { return server_.CountTerminatingNamespaces() <= 300; }));
  controller_->Stop();
  clock_->RunFor(1min);
  EXPECT_EQ(events_.stopped, absl::OkStatus());
  EXPECT_GT(server_.CountTerminatingNamespaces(), 0);
  ASSERT_THAT(events_.receipts, SizeIs(400));
  for (const Receipt& receipt : events_.receipts) {
    EXPECT_EQ(receipt.outcome,
              server_.HasNamespace(receipt.ns.name) ? Outcome::kAbandoned : Outcome::kFinalized);
  }
}

TEST_F(Following, AStopWaitsOnlyTwoSecondsForAFinalizeThatHangs) {
  bool sent = false;
  delay_ = [&](const Request& request) {
    const bool finalizes = request.target.find("/finalize") != std::string::npos;
    sent = sent || finalizes;
    return Delay{.serving = finalizes ? 20s : 0s};
  };
  Start();
  DeleteBurst(1);
  ASSERT_TRUE(clock_->RunUntil([&] { return sent; }));
  controller_->Stop();
  clock_->RunFor(2100ms);
  EXPECT_EQ(events_.stopped, absl::OkStatus());
  EXPECT_EQ(events_.receipts.at(0).outcome, Outcome::kAbandoned);
}

}  // namespace
}  // namespace nsctl
