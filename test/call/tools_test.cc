#include "call/calls.h"
#include "nsctl/check.h"
#include "nsctl/explain.h"
#include "nsctl/orphans.h"
#include "nsctl/unstick.h"

namespace nsctl {
namespace {

using Changes = std::vector<Change>;

class Tools : public Calls {
 protected:
  // Leaves "shop" terminating, with `count` config maps that a finalizer holds.
  void Strand(int count = 1) {
    ASSERT_OK(server_.CreateNamespace("shop"));
    for (int i = 0; i < count; ++i) {
      ASSERT_OK(server_.Create("configmaps", "shop", "held-" + std::to_string(i), kHeld));
      ASSERT_OK(server_.Delete("configmaps", "shop", "held-" + std::to_string(i)));
    }
    ASSERT_OK(server_.DeleteNamespace("shop"));
  }

  UnstickPlan Plan() {
    Answers<UnstickPlan> plan;
    const Handle call =
        PlanUnstick(connection_, {.names = {"shop"}}, {"example.com/hold"}, {}, plan.Sink());
    return Await(plan).value();
  }

  std::vector<Orphan> LeaveAnOrphan() {
    EXPECT_TRUE(server_.CreateNamespace("shop").ok());
    EXPECT_TRUE(server_.Create("secrets", "shop", "loose").ok());
    EXPECT_TRUE(server_.DeleteNamespace("shop").ok());
    boost::json::value ns = NamespaceJson("shop");
    ns.at("spec").as_object().erase("finalizers");
    server_.Call(Method::kPut, "/api/v1/namespaces/shop/finalize", serialize(ns));
    Answers<OrphanReport> report;
    const Handle call = FindOrphans(connection_, {}, report.Sink());
    return Await(report).value().orphans;
  }

  Connection connection_ = server_.Connect({.name = "nsctl"});
};

TEST_F(Tools, ExplainAnswersOnceAndLaterFromCopiesOfItsArguments) {
  Strand();
  Answers<std::vector<Explanation>> answers;
  const Handle call = Explain(connection_, {"shop", "absent"}, {}, answers.Sink());
  EXPECT_THAT(answers, IsEmpty());
  clock_->RunFor(1min);
  ASSERT_THAT(answers, SizeIs(1));
  EXPECT_EQ(answers[0].value().at(0).state, Explanation::State::kAbsent);
  EXPECT_EQ(answers[0]->at(1).blockers.at(0).finalizer, "example.com/hold");
}

TEST_F(Tools, ExplainReadsTheNodeThatAPodWaitsForOnce) {
  for (const char* ns : {"a", "b"}) {
    DeleteHolding(ns, "pods", R"({"spec":{"nodeName":"lost"}})");
    ASSERT_OK(server_.Delete("pods", ns, "thing"));
  }
  int reads = 0;
  server_.OnRequest(
      [&](const fake::RequestSeen& seen) { reads += seen.target.starts_with("/api/v1/nodes/"); });
  Answers<std::vector<Explanation>> answers;
  const Handle call = Explain(connection_, {}, {}, answers.Sink());
  EXPECT_THAT(Await(answers).value().at(1).blockers.at(0).message, HasSubstr("which is gone"));
  EXPECT_EQ(reads, 1);
  server_.OnRequest(nullptr);
}

TEST_F(Tools, ACallThatIsCancelledAtAnyStepSendsAndSaysNoMore) {
  Strand();
  Answers<std::vector<Explanation>> answers;
  int steps = 0;
  for (; answers.empty(); steps += 3) {
    Handle call = Explain(connection_, {}, {}, answers.Sink());
    int step = 0;
    clock_->RunUntil([&] { return step++ == steps || !answers.empty(); });
    call.Reset();
    const std::size_t said = answers.size();
    clock_->RunFor(2ms);
    const std::int64_t sent = Requests();
    clock_->RunFor(1min);
    ASSERT_EQ(Requests(), sent);
    ASSERT_EQ(answers.size(), said);
  }
  EXPECT_GT(steps, 30);
}

TEST_F(Tools, DoneMayDropTheCallAndItsConnection) {
  bool answered = false;
  Handle call;
  call = Check(server_.Connect(), {}, [&](const absl::StatusOr<CheckReport>& report) {
    call.Reset();
    answered = report.value().ok() && report->types > 0;
  });
  clock_->RunFor(1min);
  EXPECT_TRUE(answered);
}

TEST_F(Tools, BadArgumentsAreAnsweredLaterAndSendNothing) {
  Answers<std::vector<Explanation>> explained;
  Answers<CheckReport> checked;
  Answers<Changes> changed;
  const std::array calls = {
      Explain(connection_, {"No Name"}, {}, explained.Sink()),
      Explain(connection_, {}, {.client = {.qps = 0}}, explained.Sink()),
      Explain(Connection{clock_}, {}, {}, explained.Sink()),
      Check(connection_, {.workers = 0}, checked.Sink()),
      Unstick(connection_, {{"shop"}, "example.com/hold", {}}, nullptr, {}, changed.Sink())};
  EXPECT_EQ(explained.size() + checked.size() + changed.size(), 0);
  clock_->RunFor(1s);
  ASSERT_THAT(explained, SizeIs(3));
  for (const auto& answer : explained) EXPECT_TRUE(absl::IsInvalidArgument(answer.status()));
  EXPECT_THAT(checked.at(0).status().ToString(), HasSubstr("workers"));
  EXPECT_THAT(changed.at(0).status().ToString(), HasSubstr("audit"));
  EXPECT_EQ(Requests(), 0);
}

TEST_F(Tools, UnstickRecordsAndThenReleases) {
  Strand(2);
  std::vector<std::int64_t> left_at_audit;
  const auto audit = [&](const UnstickRecord&) {
    left_at_audit.push_back(server_.CountObjects("configmaps", "shop"));
    return absl::OkStatus();
  };
  Answers<Changes> changes;
  const Handle call = Unstick(connection_, Plan(), audit, {}, changes.Sink());
  EXPECT_EQ(Await(changes).value().at(1).result, Change::Result::kDone);
  EXPECT_THAT(left_at_audit, ElementsAre(2, 2));
  EXPECT_EQ(server_.CountObjects("configmaps", "shop"), 0);
}

TEST_F(Tools, AnAuditThatCancelsItsCallPreventsTheChange) {
  Strand();
  Handle call;
  int audits = 0;
  const auto audit = [&](const UnstickRecord&) {
    call.Reset();
    ++audits;
    return absl::OkStatus();
  };
  Answers<Changes> changes;
  call = Unstick(connection_, Plan(), audit, {}, changes.Sink());
  clock_->RunFor(1min);
  EXPECT_EQ(audits, 1);
  EXPECT_THAT(changes, IsEmpty());
  EXPECT_EQ(Requests(Verb::kPatch), 0);
}

TEST_F(Tools, ALongPlanThatNeedsNoRequestDoesNotFillTheStack) {
  const std::vector<Orphan> orphans(100'000, {{.type = "unserved"}});
  Answers<Changes> changes;
  const Handle call = DeleteOrphans(connection_, orphans, {}, changes.Sink());
  EXPECT_THAT(Await(changes).value(), SizeIs(orphans.size()));
}

TEST_F(Tools, OrphansAreFoundAndDeleted) {
  Answers<Changes> changes;
  const Handle call = DeleteOrphans(connection_, LeaveAnOrphan(), {}, changes.Sink());
  EXPECT_EQ(Await(changes).value().at(0).result, Change::Result::kDone);
  EXPECT_EQ(server_.CountLeakedObjects(), 0);
}

TEST_F(Tools, AWriteThatIsAnsweredNotFoundDoesNotShowThatItsObjectIsGone) {
  const std::vector<Orphan> orphans = LeaveAnOrphan();
  server_.SetFaults(
      {.refusals = {{.verb = Verb::kDelete, .code = 404}, {.verb = Verb::kPatch, .code = 404}}});
  Answers<Changes> deleted;
  Handle call = DeleteOrphans(connection_, orphans, {}, deleted.Sink());
  EXPECT_THAT(Await(deleted).value().at(0).detail, HasSubstr("it is still there"));

  Strand();
  Answers<Changes> released;
  const auto audit = [](const UnstickRecord&) { return absl::OkStatus(); };
  call = Unstick(connection_, Plan(), audit, {}, released.Sink());
  EXPECT_EQ(Await(released).value().at(0).result, Change::Result::kFailed);
}

TEST_F(Tools, AWideInventoryKeepsToTheLimitsOfItsOptions) {
  for (int i = 0; i < 40; ++i) DeleteHolding("shop-" + std::to_string(i), "secrets");
  Answers<std::vector<Explanation>> answers;
  const InspectOptions options{.client = {.qps = 20, .burst = 1, .page_size = 1}};
  const TimePoint start = clock_->Now();
  const Handle call = Explain(connection_, {}, options, answers.Sink());
  const std::vector<Explanation> explanations = Await(answers).value();
  ASSERT_THAT(explanations, SizeIs(40));
  for (const Explanation& one : explanations) EXPECT_EQ(one.blockers.at(0).type, "secrets");
  EXPECT_LE(Requests(), 1 + (clock_->Now() - start) / 50ms);
}

}  // namespace
}  // namespace nsctl
