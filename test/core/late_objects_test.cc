// Creates that were admitted before a deletion, and land after its finalize.
#include "core/scenario.h"
#include "nsctl/orphans.h"

namespace nsctl {
namespace {

class LateCreates : public Scenario {
 protected:
  void DeleteWithLate(const std::vector<std::string>& resources, Duration delay) {
    Start();
    ASSERT_OK(server_.CreateNamespace("shop"));
    for (const auto& type : resources) ASSERT_OK(server_.CreateSlowly(type, "shop", "late", delay));
    ASSERT_OK(server_.DeleteNamespace("shop"));
    ASSERT_TRUE(clock_->RunUntil([&] { return server_.CountLeakedObjects() > 0; }, 1min));
  }
};

TEST_F(LateCreates, AreOnlyReportedOnRequest) {
  config_.remove_late_objects = false;
  DeleteWithLate({"secrets"}, 25s);
  clock_->RunFor(5min);
  ASSERT_THAT(events_.orphans, SizeIs(1));
  EXPECT_EQ(events_.orphans[0].removed, 0);
  EXPECT_EQ(server_.CountLeakedObjects(), 1);
}

TEST_F(LateCreates, AreNotLookedForWithNoDelay) {
  config_.orphan_check_delay = 0s;
  DeleteWithLate({"secrets"}, 25s);
  clock_->RunFor(5min);
  EXPECT_THAT(events_.orphans, IsEmpty());
  EXPECT_EQ(server_.CountLeakedObjects(), 1);

  absl::StatusOr<std::vector<OrphansFound>> found;
  const Handle look = RemoveLateObjects(server_.Connect(), {{"shop", "gone"}}, {},
                                        [&](auto given) { found = given; });
  clock_->RunFor(1min);
  EXPECT_EQ(found.value().at(0).removed, 1);
  EXPECT_EQ(server_.CountLeakedObjects(), 0);
}

TEST_F(LateCreates, TheLastLookEndsEvenIfTheServerNeverAnswers) {
  server_.Restart(1h);
  absl::Status ended;
  const Handle look = RemoveLateObjects(server_.Connect(), {{"shop", "gone"}}, {},
                                        [&](auto given) { ended = given.status(); });
  clock_->RunFor(35s + 5min + 1s);
  EXPECT_TRUE(absl::IsDeadlineExceeded(ended));
}

TEST_F(LateCreates, AreRemovedEvenAtTheServersLimit) {
  config_.hold = 0s;
  config_.orphan_check_delay = 1s;
  DeleteWithLate({"secrets", "pods"}, 34s);
  clock_->RunFor(10s);
  EXPECT_EQ(server_.CountLeakedObjects(), 0);
  ASSERT_THAT(events_.orphans, SizeIs(2));
  EXPECT_EQ(events_.orphans[0].type, "pods");
  EXPECT_EQ(events_.orphans[1].removed, 1);
}

TEST_F(LateCreates, StayBehindTheirPodsAndAreTriedAgainAndReportedOnce) {
  server_.SetFaults({.refusals = {{.verb = Verb::kDelete, .resource = "pods", .times = 1}}});
  DeleteWithLate({"secrets", "pods"}, 25s);
  clock_->RunFor(30s);
  EXPECT_EQ(server_.CountLeakedObjects(), 2);
  clock_->RunFor(5min);
  EXPECT_EQ(server_.CountLeakedObjects(), 0);
  EXPECT_THAT(events_.orphans, SizeIs(2));
}

TEST_F(LateCreates, AreRemovedOnceAForeignFinalizerLetsTheirNamespaceGo) {
  Start();
  ASSERT_OK(server_.Create("namespaces", "", "shop", kHeld));
  ASSERT_OK(server_.CreateSlowly("secrets", "shop", "late", 25s));
  ASSERT_OK(server_.DeleteNamespace("shop"));
  clock_->RunFor(10min);
  EXPECT_EQ(server_.CountObjects("secrets"), 1);
  ASSERT_OK(server_.Patch("namespaces", "", "shop", kReleased));
  clock_->RunFor(1min);
  EXPECT_EQ(server_.CountObjects("secrets"), 0);
}

TEST_F(LateCreates, WhatAForcedFinalizeKeptIsOnlyReported) {
  Start();
  ASSERT_OK(server_.CreateNamespace("shop"));
  ASSERT_OK(server_.Create("secrets", "shop", "precious"));
  ASSERT_OK(server_.Create("pods", "shop", "db", R"({"spec":{"nodeName":"n"}})"));
  ASSERT_OK(server_.DeleteNamespace("shop"));
  clock_->RunFor(5500ms);
  ForceFinalize("shop");
  clock_->RunFor(10min);
  EXPECT_EQ(server_.CountObjects("secrets", "shop"), 1);
  ASSERT_THAT(events_.orphans, SizeIs(1));
  EXPECT_EQ(events_.orphans[0].removed, 0);
}

class NextLife : public LateCreates, public testing::WithParamInterface<bool> {};

TEST_P(NextLife, KeepsWhatItsForcedFinalizeKeptEvenIfNoWatchShowedIt) {
  Start();
  DeleteBurst(1);
  ASSERT_TRUE(AllGoWithin(6s));
  clock_->RunFor(1s);
  if (GetParam()) server_.Restart(1s);
  DeleteHolding("e2e-0", "secrets");
  ForceFinalize("e2e-0");
  clock_->RunFor(10min);
  EXPECT_EQ(server_.CountObjects("secrets", "e2e-0"), 1);
}

INSTANTIATE_TEST_SUITE_P(InAGap, NextLife, testing::Bool());

TEST_F(LateCreates, AreNotEvenLookedForOnceTheirNamespaceLeftTheSelector) {
  config_.namespace_selector = "!keep";
  Start();
  ASSERT_OK(server_.Create("namespaces", "", "shop", kHeld));
  ASSERT_OK(server_.CreateSlowly("secrets", "shop", "late", 25s));
  ASSERT_OK(server_.DeleteNamespace("shop"));
  clock_->RunFor(10s);
  ASSERT_OK(server_.Patch("namespaces", "", "shop", R"({"metadata":{"labels":{"keep":"yes"}}})"));
  ASSERT_OK(server_.Patch("namespaces", "", "shop", kReleased));
  clock_->RunFor(10min);
  EXPECT_EQ(server_.CountObjects("secrets", "shop"), 1);
  EXPECT_THAT(events_.orphans, IsEmpty());
}

TEST_F(LateCreates, LeavingTheSelectorStopsTheSweepAndTheFinalizeEvenIfNoWatchShowsIt) {
  config_.namespace_selector = "!keep";
  Start();
  DeleteHolding("full", "secrets");
  ASSERT_OK(server_.CreateNamespace("empty"));
  ASSERT_OK(server_.DeleteNamespace("empty"));
  clock_->RunFor(4s);
  server_.SetFaults({.watch_silence = 1});
  for (const char* ns : {"full", "empty"})
    ASSERT_OK(server_.Patch("namespaces", "", ns, R"({"metadata":{"labels":{"keep":"yes"}}})"));
  clock_->RunFor(10min);
  EXPECT_EQ(server_.CountObjects("secrets", "full"), 1);
  EXPECT_EQ(server_.CountTerminatingNamespaces(), 2);
}

TEST_F(LateCreates, AreLeftToANewNamespaceOfThatName) {
  DeleteWithLate({"secrets"}, 25s);
  ASSERT_OK(server_.CreateE2eNamespace("shop"));
  clock_->RunFor(5min);
  EXPECT_EQ(server_.CountObjects({}, "shop"), 15);
  EXPECT_THAT(events_.orphans, IsEmpty());
}

}  // namespace
}  // namespace nsctl
