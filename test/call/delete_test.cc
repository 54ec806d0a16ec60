// Controller::Delete and Controller::SetLimits.
#include "call/calls.h"
#include "nsctl/explain.h"

namespace nsctl {
namespace {

using enum Explanation::State;

class Delete : public Calls {
 protected:
  Delete() : Calls({.pod_shutdown = 1h, .cost = {.round_trip = 2ms}}) {
    EXPECT_TRUE(server_.CreateE2eNamespace("shop").ok());
  }

  // One call, from start to answer. `took_` is how long that was.
  absl::StatusOr<Explanation> Ask(const NamespaceRef& ns, Duration patience = 10s) {
    const TimePoint start = clock_->Now();
    Answers<Explanation> answers;
    const Handle call = controller_->Delete(ns, patience, answers.Sink());
    EXPECT_THAT(answers, IsEmpty());
    absl::StatusOr<Explanation> answer = Await(answers);
    took_ = clock_->Now() - start;
    return answer;
  }

  Handle At(Duration delay, std::function<absl::Status()> change) {
    return clock_->Schedule(delay, [change] { ASSERT_OK(change()); });
  }

  std::string UidOf(std::string_view ns) {
    return std::string(NamespaceJson(ns).at_pointer("/metadata/uid").as_string());
  }

  Duration took_{};
};

TEST_F(Delete, AnswersOnceAsSoonAsTheNamespaceIsGone) {
  Start();
  std::vector<bool> present_at_answer;
  const Handle call = controller_->Delete({"shop"}, 10s, [&](absl::StatusOr<Explanation> answer) {
    EXPECT_EQ(answer.value().state, kAbsent);
    EXPECT_EQ(answer->name, "shop");
    present_at_answer.push_back(server_.HasNamespace("shop"));
  });
  clock_->RunFor(config_.hold + 200ms);
  EXPECT_THAT(present_at_answer, ElementsAre(false));
  controller_->Stop();
  clock_->RunFor(1h);
  EXPECT_THAT(present_at_answer, SizeIs(1));
  EXPECT_EQ(server_.CountLeakedObjects(), 0);
}

TEST_F(Delete, GoesAheadOfFiveHundredOthersAtFiftyQps) {
  config_.client = {.qps = 50, .burst = 50};
  Start();
  DeleteBurst(500);
  // Asked with the burst, as its hold ends, and at several points of its sweep.
  int asked = 0;
  for (const Duration pause : {0s, 0s, 3s, 11s}) {
    clock_->RunFor(pause);
    const std::string name = "wanted-" + std::to_string(asked++);
    ASSERT_OK(server_.CreateE2eNamespace(name));
    EXPECT_EQ(Ask({name}).value().state, kAbsent);
    EXPECT_LT((took_ - config_.hold) / 1ms, 3000) << name;
    RecordProperty(name + "_ms_after_hold", static_cast<int>((took_ - config_.hold) / 1ms));
    EXPECT_GT(server_.CountTerminatingNamespaces(), 200);
  }
  EXPECT_TRUE(AllGoWithin(10min));
}

TEST_F(Delete, PullsANamespaceOutOfTheBacklog) {
  config_.client = {.qps = 50, .burst = 50};
  Start();
  DeleteBurst(500);
  clock_->RunFor(10s);
  EXPECT_EQ(Ask({"e2e-499"}).value().state, kAbsent);
  EXPECT_LT(took_ / 1ms, 3000);
}

TEST_F(Delete, AFinalizedNamespaceIsNotGoneWhileItsOwnFinalizerHoldsIt) {
  ASSERT_OK(server_.Patch("namespaces", "", "shop", kHeld));
  Start();
  const Explanation stuck = Ask({"shop"}).value();
  EXPECT_THAT(events_.finished, SizeIs(1));
  EXPECT_EQ(stuck.state, kTerminating);
  ASSERT_THAT(stuck.blockers, SizeIs(1));
  EXPECT_EQ(stuck.blockers[0].kind, BlockerKind::kMetadataFinalizer);

  const Handle release =
      At(1h - 1s, [&] { return server_.Patch("namespaces", "", "shop", kReleased); });
  EXPECT_EQ(Ask({"shop"}, /*patience=*/0s).value().state, kAbsent);
  EXPECT_LT(took_, 1h - 900ms);
}

TEST_F(Delete, NamesTheFinalizerOnceItsPatienceIsSpent) {
  ASSERT_OK(server_.Create("configmaps", "shop", "held", kHeld));
  Start();
  const Blocker blocker = Ask({"shop"}).value().blockers.at(0);
  EXPECT_EQ(blocker.finalizer, "example.com/hold");
  EXPECT_EQ(blocker.name, "held");
  EXPECT_EQ(took_ / 1s, 15);
}

TEST_F(Delete, APodThatShutsDownInItsOwnTimeIsNotStuck) {
  ASSERT_OK(server_.Create("pods", "shop", "slow",
                           R"({"spec":{"nodeName":"a","terminationGracePeriodSeconds":600}})"));
  Start();
  EXPECT_EQ(Ask({"shop"}, 2s).value().state, kAbsent);
  EXPECT_GT(took_, 600s);
}

class DeleteWithoutKubelet : public Calls {
 protected:
  DeleteWithoutKubelet() : Calls({.kubelet = false}) {}
};

TEST_F(DeleteWithoutKubelet, AnOverduePodIsStuck) {
  DeleteHolding("shop", "pods", R"({"spec":{"nodeName":"a","terminationGracePeriodSeconds":30}})");
  Start();
  Answers<Explanation> answers;
  const Handle call = controller_->Delete({"shop"}, 10s, answers.Sink());
  clock_->RunFor(40s);
  EXPECT_THAT(answers, IsEmpty());
  EXPECT_EQ(Await(answers, 10s).value().blockers.at(0).node, "a");
}

TEST_F(Delete, ANamespaceThatKeepsShrinkingIsNotStuck) {
  for (int i = 0; i < 400; ++i) {
    ASSERT_OK(server_.Create("secrets", "shop", "s" + std::to_string(i)));
  }
  config_.client.page_size = 20;
  config_.parallel_deletes = 1;
  delay_ = [](const Request& request) {
    return Delay{.serving = request.method == Method::kDelete ? 1s : 0s};
  };
  Start();
  EXPECT_EQ(Ask({"shop"}, 4s).value().state, kAbsent);
  EXPECT_GT(took_, config_.hold + 3 * 4s);
}

TEST_F(Delete, ManyThatAreStuckShareTheirWatchAndTheirReads) {
  Start();
  Answers<Explanation> answers;
  std::vector<Handle> calls;
  for (int i = 0; i < 50; ++i) {
    const std::string name = "held-" + std::to_string(i);
    ASSERT_OK(server_.CreateNamespace(name));
    ASSERT_OK(server_.Create("configmaps", name, name, kHeld));
    calls.push_back(controller_->Delete({name}, 10s, answers.Sink()));
  }
  clock_->RunFor(20s);
  ASSERT_THAT(answers, SizeIs(50));
  for (const auto& answer : answers) EXPECT_EQ(answer.value().blockers.at(0).name, answer->name);
  EXPECT_EQ(Requests(Verb::kWatch, "namespaces"), 1);
  EXPECT_LT(Requests(Verb::kList, "secrets"), 10);
}

TEST_F(Delete, WhatIsAbsentOrHasAnotherUidIsGoneAndNothingIsSent) {
  Start();
  EXPECT_EQ(Ask({"absent"}).value().state, kAbsent);
  EXPECT_EQ(Ask({"shop", "earlier"}).value().state, kAbsent);
  EXPECT_EQ(Requests(Verb::kDelete), 0);
  EXPECT_EQ(Ask({"shop", UidOf("shop")}).value().state, kAbsent);
  EXPECT_FALSE(server_.HasNamespace("shop"));
}

TEST_F(Delete, ARetryDoesNotReachTheNextOwnerOfTheName) {
  Start();
  server_.SetFaults({.refusals = {{.verb = Verb::kDelete, .resource = "namespaces", .code = 503}}});
  Answers<Explanation> answers;
  const Handle call = controller_->Delete({"shop"}, 1min, answers.Sink());
  clock_->RunFor(10s);
  ASSERT_OK(server_.DeleteNamespace("shop"));
  ASSERT_TRUE(AllGoWithin(10s));
  ASSERT_OK(server_.CreateNamespace("shop"));
  server_.SetFaults({});
  EXPECT_EQ(Await(answers).value().state, kAbsent);
  clock_->RunFor(1min);
  EXPECT_TRUE(server_.HasNamespace("shop"));
}

TEST_F(Delete, RefusesWhatIsProtectedOrMalformed) {
  config_.namespace_selector = "preview=yes";
  config_.protected_namespaces = {"oth*"};
  ASSERT_OK(server_.CreateNamespace("other"));
  ASSERT_OK(
      server_.Patch("namespaces", "", "other", R"({"metadata":{"labels":{"preview":"yes"}}})"));
  Start();
  for (const char* name : {"default", "kube-system", "kube-anything", "shop", "other"}) {
    EXPECT_TRUE(absl::IsFailedPrecondition(Ask({name}).status())) << name;
  }
  for (const char* name : {"", "shop/pods", "../nodes"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Ask({name}).status())) << name;
  }
  EXPECT_TRUE(absl::IsInvalidArgument(Ask({"shop"}, -1s).status()));
  EXPECT_EQ(Requests(Verb::kDelete), 0);
}

TEST_F(Delete, ALabelThatGoesWhileTheDeleteIsOnItsWaySavesTheNamespace) {
  config_.namespace_selector = "!keep";
  delay_ = [](const Request& request) {
    return Delay{.serving = request.method == Method::kDelete ? 1s : 0s};
  };
  Start();
  const Handle keep = At(500ms, [&] {
    return server_.Patch("namespaces", "", "shop", R"({"metadata":{"labels":{"keep":"yes"}}})");
  });
  EXPECT_TRUE(absl::IsFailedPrecondition(Ask({"shop"}).status()));
  EXPECT_EQ(server_.CountTerminatingNamespaces(), 0);
}

TEST_F(Delete, InTestClusterModeItWaitsUntilTheNodesHaveBeenSeen) {
  config_.test_cluster = true;
  server_.SetFaults({.refusals = {{.resource = "nodes", .code = 503}}});
  Start();
  EXPECT_THAT(Ask({"shop"}).status().ToString(), HasSubstr("test cluster"));
  EXPECT_EQ(Requests(Verb::kDelete), 0);
  server_.SetFaults({});
  EXPECT_EQ(Ask({"shop"}, Duration::max()).value().state, kAbsent);
}

TEST_F(Delete, ARefusalIsReportedAtOnceAndAnOutageAfterThePatience) {
  Start();
  for (const int code : {403, 404, 422}) {
    server_.SetFaults({.refusals = {{.verb = Verb::kDelete, .code = code}}});
    EXPECT_TRUE(absl::IsPermissionDenied(Ask({"shop"}).status())) << code;
    EXPECT_LT(took_, 1s);
  }
  server_.SetFaults({});
  server_.Restart(15s);
  EXPECT_TRUE(absl::IsUnavailable(Ask({"shop"}).status()));
  EXPECT_EQ(took_ / 1s, 10);
  EXPECT_EQ(Ask({"shop"}, 1min).value().state, kAbsent);
}

TEST_F(Delete, ADepartureDuringAnOutageIsNoticedSoonAfter) {
  ASSERT_OK(server_.Patch("namespaces", "", "shop", kHeld));
  Start();
  const Handle outage = At(10s, [&] {
    server_.Restart(10s);
    return server_.Patch("namespaces", "", "shop", kReleased);
  });
  EXPECT_EQ(Ask({"shop"}, 0s).value().state, kAbsent);
  EXPECT_LT(took_, 26s);
}

TEST_F(Delete, UnderFaultsEachCallGetsOneTrueAnswer) {
  server_.SetFaults({.server_error = 0.05,
                     .throttle = 0.02,
                     .timeout = 0.01,
                     .reset = 0.05,
                     .cut_body = 0.03,
                     .watch_break = 0.05,
                     .watch_silence = 0.01,
                     .jitter = 50ms});
  config_.only_requested = true;
  Start();
  std::map<std::string, int> answered;
  std::vector<Handle> calls;
  for (int i = 0; i < 60; ++i) {
    const std::string name = "ns-" + std::to_string(i);
    const bool held = i % 6 == 0;
    ASSERT_OK(server_.CreateE2eNamespace(name));
    ASSERT_OK(server_.Create("configmaps", name, "thing", held ? kHeld : "{}"));
    calls.push_back(controller_->Delete({name}, 20min, [&, name, held](auto answer) {
      ++answered[name];
      EXPECT_EQ(answer.value().state, held ? kTerminating : kAbsent) << name;
      EXPECT_EQ(server_.HasNamespace(name), held) << name;
    }));
    clock_->RunFor(700ms);
  }
  clock_->RunFor(1h);
  EXPECT_THAT(answered, testing::AllOf(SizeIs(60), testing::Each(testing::Pair(testing::_, 1))));
}

TEST_F(Delete, CancelledAtAnyStepItIsSilentAndLeavesNothingHalfDeleted) {
  config_.only_requested = true;
  config_.hold = 10ms;
  Start();
  Answers<Explanation> answers;
  int spared = 0;
  for (int steps = 0; answers.empty(); steps += 1 + steps / 40) {
    const std::string name = "ns-" + std::to_string(steps);
    ASSERT_OK(server_.CreateNamespace(name));
    Handle call = controller_->Delete({name}, 10s, answers.Sink());
    int step = 0;
    clock_->RunUntil([&] { return step++ == steps || !answers.empty(); });
    call.Reset();
    const std::size_t said = answers.size();
    clock_->RunFor(20s);
    ASSERT_EQ(answers.size(), said);
    ASSERT_EQ(server_.CountTerminatingNamespaces(), 0) << steps;
    spared += server_.HasNamespace(name) ? 1 : 0;
  }
  EXPECT_GT(spared, 3);
}

TEST_F(Delete, OnlyRequestedLeavesOtherNamespacesAlone) {
  config_.only_requested = true;
  Start();
  DeleteBurst(2);
  EXPECT_EQ(Ask({"shop"}).value().state, kAbsent);
  EXPECT_EQ(Ask({"e2e-0"}).value().state, kAbsent);
  clock_->RunFor(10min);
  EXPECT_EQ(server_.CountObjects({}, "e2e-1"), 14);
}

TEST_F(Delete, AStopAnswersThoseThatWaitAndThoseThatComeLater) {
  ASSERT_OK(server_.Patch("namespaces", "", "shop", kHeld));
  Start();
  Answers<Explanation> answers;
  const Handle looking = controller_->Delete({"shop"}, 1s, answers.Sink());
  const Handle waiting = controller_->Delete({"shop"}, 0s, answers.Sink());
  clock_->RunFor(config_.hold + 1s + 8ms);
  controller_->Stop();
  const Handle late = controller_->Delete({"shop"}, 0s, answers.Sink());
  controller_.reset();
  clock_->RunFor(1min);
  ASSERT_THAT(answers, SizeIs(3));
  for (const auto& answer : answers) EXPECT_TRUE(absl::IsCancelled(answer.status()));
}

TEST_F(Delete, DoneMayDropItsHandleAndTheController) {
  Start();
  Handle call;
  call = controller_->Delete({"shop"}, 10s, [&](const absl::StatusOr<Explanation>&) {
    call.Reset();
    controller_.reset();
  });
  clock_->RunFor(1min);
  EXPECT_EQ(controller_, nullptr);
}

TEST_F(Delete, OneThatHasLostItsLeaseStillAnswersTruly) {
  config_.leader_election = {.enabled = true, .identity = "first"};
  Start();
  ASSERT_TRUE(events_.leading);
  server_.SetFaults({.refusals = {{.ns = "kube-system", .code = 503}}});
  clock_->RunFor(1min);
  ASSERT_FALSE(events_.leading);
  EXPECT_THAT(Ask({"shop"}).value().blockers,
              testing::Contains(testing::Field(&Blocker::kind, BlockerKind::kContent)));
  EXPECT_EQ(Requests(Verb::kDeleteCollection), 0);

  ControllerConfig other = config_;
  other.leader_election.enabled = false;
  const auto leader = *Controller::Start(server_.Connect(), other);
  EXPECT_EQ(Ask({"shop"}).value().state, kAbsent);
}

TEST_F(Delete, NewLimitsApplyAtOnceAndStartNoHoldAgain) {
  config_.client = {.qps = 5, .burst = 5};
  Start();
  DeleteBurst(50);
  clock_->RunFor(10s);
  EXPECT_THAT(controller_->SetLimits(0, 1, 1).ToString(), HasSubstr("client.qps"));
  EXPECT_THAT(controller_->SetLimits(1000, 0, 1).ToString(), HasSubstr("client.burst"));
  EXPECT_THAT(controller_->SetLimits(1000, 1, 0).ToString(), HasSubstr("client.max_in_flight"));
  clock_->RunFor(10s);
  EXPECT_LE(Requests(), 5 + 21 * 5);

  ASSERT_OK(controller_->SetLimits(1000, 1000, 4));
  EXPECT_TRUE(AllGoWithin(config_.hold / 2));
  EXPECT_LE(events_.concurrency, 4);
}

}  // namespace
}  // namespace nsctl
