// Clean-up steps.
#include <random>
#include <thread>

#include "call/calls.h"
#include "nsctl/asio.h"
#include "nsctl/asio_step.h"
#include "nsctl/explain.h"
#include "stock/stock_model.h"

namespace nsctl {
namespace {

constexpr const char* kStep = "example.com/dns";

class Steps : public Calls {
 protected:
  explicit Steps(std::uint64_t seed = 1) : Calls({.seed = seed, .cost = {.round_trip = 2ms}}) {
    config_.clean_up_steps = {{.finalizer = kStep,
                               .label_selector = "preview",
                               .run = std::bind_front(&Steps::Attempt, this)}};
    server_.OnChange([this](const fake::ObjectChanged& change) {
      if (change.resource != "namespaces" || change.kind != fake::ObjectChanged::Kind::kRemoved) {
        return;
      }
      if (!cleaned_.contains(std::string(change.name))) freed_uncleaned_.emplace_back(change.name);
    });
  }

  // The audit knows of no writes to a Namespace but the engine's.
  void TearDown() override {
    controller_.reset();
    clock_->RunFor(1min);
    for (const fake::Violation& violation : server_.violations()) {
      EXPECT_THAT(violation.message,
                  testing::AnyOf(testing::ContainsRegex("(delete|patch) /api/v1/namespaces/[^/]+$"),
                                 HasSubstr("conditions that are not its own")));
    }
  }

  Handle Attempt(const NamespaceRef& ns, CleanUpStep::Done done) {
    ++attempts_;
    most_running_ = std::max(most_running_, ++running_);
    Handle timer = clock_->Schedule(takes_, [this, name = ns.name, done = std::move(done)] {
      const absl::Status status = outcome_(name);
      if (status.ok()) cleaned_.insert(name);
      done(status);
    });
    return Handle([this, kept = std::make_shared<Handle>(std::move(timer))] { --running_; });
  }

  void Label(const std::string& name, const std::string& labels) {
    ASSERT_OK(server_.Patch("namespaces", "", name, R"({"metadata":{"labels":)" + labels + "}}"));
  }

  void CreatePreview(const std::string& name) {
    ASSERT_OK(server_.CreateE2eNamespace(name));
    Label(name, R"({"preview":"yes"})");
  }

  bool IsKept(const std::string& name) {
    const boost::json::value metadata = NamespaceJson(name).at("metadata");
    const boost::json::value* finalizers = metadata.as_object().if_contains("finalizers");
    return finalizers != nullptr && serialize(*finalizers).find(kStep) != std::string::npos;
  }

  void StartStock() {
    config_.guard_reused_names = true;
    AddManagersObjects();
    stock_.emplace(server_.Connect({.name = "stock", .meets_faults = false}), bench::StockConfig());
  }

  Explanation Explained(const std::string& name) {
    Answers<std::vector<Explanation>> answers;
    const Handle call = Explain(server_.Connect({}), {name}, {}, answers.Sink());
    return Await(answers).value().at(0);
  }

  CleanUpStep& step() { return config_.clean_up_steps.front(); }

  Duration takes_ = 100ms;
  std::function<absl::Status(const std::string&)> outcome_ = [](const std::string&) {
    return absl::OkStatus();
  };
  int attempts_ = 0;
  int running_ = 0;
  int most_running_ = 0;
  std::set<std::string> cleaned_;
  std::vector<std::string> freed_uncleaned_;
  std::optional<bench::StockModel> stock_;
};

TEST_F(Steps, RunOnceAtFirstSightAndKeepTheNameUntilTheyHaveSucceeded) {
  takes_ = 30s;
  CreatePreview("shop");
  ASSERT_OK(server_.CreateNamespace("other"));
  Start();
  EXPECT_TRUE(IsKept("shop"));
  EXPECT_FALSE(IsKept("other"));
  ASSERT_OK(server_.DeleteNamespace("shop"));
  clock_->RunFor(50ms);
  EXPECT_EQ(attempts_, 1);
  clock_->RunFor(20s);
  EXPECT_EQ(server_.CountObjects("", "shop"), 0);
  EXPECT_TRUE(server_.HasNamespace("shop"));
  EXPECT_TRUE(AllGoWithin(11s));
  clock_->RunFor(1h);
  EXPECT_EQ(attempts_, 1);
  EXPECT_EQ(events_.receipts.at(0).holder, (Holder{"namespaces", "shop", kStep}));
  EXPECT_THAT(events_.warnings, IsEmpty());
}

TEST_F(Steps, AFailureIsRetriedWithCappedBackoffAndShowsEverywhere) {
  config_.backoff.max = 10s;
  outcome_ = [](const std::string&) { return absl::UnavailableError("the zone is locked"); };
  CreatePreview("shop");
  Start();
  Answers<Explanation> answers;
  const Handle call = controller_->Delete({"shop"}, 2min, answers.Sink());
  EXPECT_EQ(Await(answers).value().blockers.at(0).error, "the zone is locked");
  EXPECT_THAT(Explained("shop").blockers.at(0).message, HasSubstr("failed: the zone is locked"));
  ASSERT_GT(events_.steps.size(), 12);
  EXPECT_LE(events_.steps.front().retry_in, 250ms);
  EXPECT_THAT(events_.steps.back().retry_in, testing::AllOf(testing::Ge(5s), testing::Le(10s)));
  EXPECT_LE(Requests(Verb::kUpdate, "namespaces/status"), 3);

  const int failures = static_cast<int>(events_.steps.size());
  outcome_ = [](const std::string&) { return absl::OkStatus(); };
  ASSERT_TRUE(AllGoWithin(11s));
  clock_->RunFor(1s);
  EXPECT_EQ(events_.steps.back().attempt, failures + 1);
  const Receipt stored = Explained("shop").receipt.value();
  EXPECT_THAT(stored.failed_steps,
              ElementsAre(StepFailures{kStep, failures, "the zone is locked"}));
  EXPECT_THAT(Describe(stored), HasSubstr("clean-up step example.com/dns failed"));
}

TEST_F(Steps, StayWithinTheirBoundAndFailingOnesDelayNoOthers) {
  step().concurrency = 4;
  outcome_ = [](const std::string& name) {
    return name.starts_with("bad") ? absl::UnknownError("no") : absl::OkStatus();
  };
  for (int i = 0; i < 40; ++i) CreatePreview((i < 8 ? "bad-" : "good-") + std::to_string(i));
  Start();
  for (int i = 0; i < 40; ++i) {
    ASSERT_OK(server_.DeleteNamespace((i < 8 ? "bad-" : "good-") + std::to_string(i)));
  }
  clock_->RunFor(7s);
  EXPECT_EQ(most_running_, 4);
  EXPECT_EQ(server_.CountTerminatingNamespaces(), 8);
}

TEST_F(Steps, OneThatNeverAnswersIsCancelledAndALateAnswerIsIgnored) {
  std::vector<CleanUpStep::Done> answers;
  int cancelled = 0;
  step().run = [&](const NamespaceRef&, CleanUpStep::Done done) {
    answers.push_back(std::move(done));
    return Handle([&] { ++cancelled; });
  };
  CreatePreview("shop");
  Start();
  ASSERT_OK(server_.DeleteNamespace("shop"));
  clock_->RunFor(70s);
  ASSERT_THAT(answers, SizeIs(2));
  EXPECT_EQ(cancelled, 1);
  EXPECT_TRUE(absl::IsDeadlineExceeded(events_.steps.at(0).status));
  answers[0](absl::OkStatus());
  EXPECT_FALSE(AllGoWithin(10s));
  std::thread([&] { answers[1](absl::OkStatus()); }).join();
  EXPECT_TRUE(AllGoWithin(1s));
}

TEST_F(Steps, ACoroutineIsCancelledAtItsTimeoutAndMayThrow) {
  DeleteHolding("stuck", "configmaps", kHeld);
  int calls = 0;
  absl::Status interrupted;
  step().run =
      SpawnOn(ClockExecutor(clock_), [&](NamespaceRef) -> boost::asio::awaitable<absl::Status> {
        if (++calls == 2) throw std::runtime_error("out of ink");
        if (calls == 1) {
          const auto answer =
              co_await AsyncDelete(*controller_, "stuck", "", 0s, boost::asio::use_awaitable);
          interrupted = answer.status();
        }
        co_return absl::OkStatus();
      });
  CreatePreview("shop");
  Start();
  ASSERT_OK(server_.DeleteNamespace("shop"));
  clock_->RunFor(2min);
  EXPECT_TRUE(absl::IsCancelled(interrupted)) << interrupted;
  ASSERT_THAT(events_.steps, SizeIs(3));
  EXPECT_EQ(events_.steps[1].status.message(), "out of ink");
  EXPECT_FALSE(server_.HasNamespace("shop"));
}

TEST_F(Steps, NoneBeginsForANameThatWasForcedFreeUnseen) {
  outcome_ = [](const std::string&) { return absl::UnknownError("no"); };
  CreatePreview("shop");
  Start();
  ASSERT_OK(server_.DeleteNamespace("shop"));
  clock_->RunFor(20s);
  server_.SetFaults({.watch_silence = 1});
  ASSERT_OK(server_.Patch("namespaces", "", "shop", kReleased));
  ASSERT_OK(server_.CreateNamespace("shop"));
  const int before = attempts_;
  clock_->RunFor(1min);
  EXPECT_EQ(attempts_, before);
}

TEST_F(Steps, TheFinalizerFollowsTheSelectorsWhileLiveAndIsNeverStranded) {
  config_.namespace_selector = "!foreign";
  for (const char* name : {"unlabelled", "moved", "late"}) CreatePreview(name);
  ASSERT_OK(server_.Patch("namespaces", "", "moved", kHeld));
  Start();
  Label("unlabelled", R"({"preview":null})");
  Label("moved", R"({"foreign":"yes"})");
  ASSERT_OK(server_.DeleteNamespace("late"));
  Label("late", R"({"foreign":"yes","preview":null})");
  clock_->RunFor(10s);
  for (const char* name : {"unlabelled", "moved", "late"}) EXPECT_FALSE(IsKept(name)) << name;
  EXPECT_EQ(serialize(NamespaceJson("moved").at_pointer("/metadata/finalizers")),
            R"(["example.com/hold"])");
  EXPECT_THAT(cleaned_, ElementsAre("late"));
}

TEST_F(Steps, ARetiredOneLetsGoOfTheLiveAndFinishesTheRest) {
  for (const char* name : {"live", "deleted"}) CreatePreview(name);
  Start();
  controller_.reset();
  clock_->RunFor(1s);
  ASSERT_OK(server_.DeleteNamespace("deleted"));
  step().retired = true;
  Start();
  EXPECT_FALSE(IsKept("live"));
  EXPECT_TRUE(AllGoWithin(10s));
  EXPECT_THAT(cleaned_, ElementsAre("deleted"));
}

TEST_F(Steps, AMissingRightIsWarnedOfAndHoldsBackTheDelete) {
  server_.SetFaults({.refusals = {{.verb = Verb::kPatch, .code = 403}}});
  CreatePreview("shop");
  Start();
  EXPECT_THAT(events_.warnings, ElementsAre(HasSubstr("clean-up steps on namespace shop: 403")));
  Answers<Explanation> answers;
  const Handle call = controller_->Delete({"shop"}, 10s, answers.Sink());
  EXPECT_THAT(Await(answers).status().ToString(), HasSubstr("has yet to get its finalizer"));
  EXPECT_EQ(server_.CountTerminatingNamespaces(), 0);
}

TEST_F(Steps, NeitherAnObserverNorAStandbyActs) {
  step().before_content = true;
  CreatePreview("shop");
  config_.observe = true;
  Start();
  EXPECT_FALSE(IsKept("shop"));

  config_.observe = false;
  config_.leader_election.enabled = true;
  const auto leader = *Controller::Start(server_.Connect({.name = "leader"}),
                                         {.leader_election = {.enabled = true}});
  clock_->RunFor(1s);
  Start();
  Answers<Explanation> answers;
  const Handle call = controller_->Delete({"shop"}, 10s, answers.Sink());
  EXPECT_THAT(Await(answers).status().ToString(), HasSubstr("only the leader runs it"));
  EXPECT_FALSE(IsKept("shop"));
  EXPECT_EQ(attempts_, 0);
  leader->Stop();
  clock_->RunFor(20s);
  EXPECT_TRUE(IsKept("shop"));
}

TEST_F(Steps, InStocksPlaceAllContentWaitsForOneThatComesFirst) {
  step().before_content = true;
  config_.before_pods = {"secrets"};
  // The audit does not know of that exemption from rule 5.
  audited_ = false;
  takes_ = 40s;
  CreatePreview("shop");
  Start();
  const std::int64_t objects = server_.CountObjects("", "shop");
  ASSERT_OK(server_.DeleteNamespace("shop"));
  clock_->RunFor(39s);
  EXPECT_EQ(server_.CountObjects("", "shop"), objects);
  EXPECT_EQ(events_.progress.back().stage, Stage::kFinalizers);
  EXPECT_TRUE(AllGoWithin(3s));
}

TEST_F(Steps, BesideStockDeleteRunsOneThatComesFirstBeforeTheDelete) {
  step().before_content = true;
  takes_ = 40s;
  StartStock();
  Start();
  CreatePreview("shop");
  Answers<Explanation> answers;
  const Handle call = controller_->Delete({"shop"}, 0s, answers.Sink());
  clock_->RunFor(39s);
  EXPECT_EQ(server_.CountTerminatingNamespaces(), 0);
  EXPECT_EQ(Await(answers, 30s).value().state, Explanation::State::kAbsent);
  EXPECT_EQ(attempts_, 1);
  EXPECT_THAT(freed_uncleaned_, IsEmpty());
}

TEST_F(Steps, OneThatComesFirstDoesNotRunIfTheDeleteWouldBeRefused) {
  step().before_content = true;
  server_.SetFaults({.refusals = {{.verb = Verb::kDelete, .resource = "namespaces", .code = 403}}});
  CreatePreview("shop");
  Start();
  Answers<Explanation> answers;
  const Handle call = controller_->Delete({"shop"}, 10s, answers.Sink());
  EXPECT_TRUE(absl::IsPermissionDenied(Await(answers).status()));
  EXPECT_EQ(attempts_, 0);
}

TEST_F(Steps, BadOnesAreRefusedByName) {
  const CleanUpStep good = step();
  const auto complaint = [&](auto spoil) {
    step() = good;
    spoil(step());
    return std::string(Validate(config_).message());
  };
  for (const char* name : {"", "dns", "kubernetes", "/dns", "example.com/", "a.com/b/c", "A/b"}) {
    EXPECT_THAT(complaint([&](CleanUpStep& it) { it.finalizer = name; }),
                HasSubstr("clean_up_steps[0].finalizer must be"));
  }
  EXPECT_THAT(complaint([](CleanUpStep& it) { it.label_selector = "a in"; }),
              HasSubstr("selector"));
  EXPECT_THAT(complaint([](CleanUpStep& it) { it.run = nullptr; }), HasSubstr("run must be set"));
  EXPECT_THAT(complaint([](CleanUpStep& it) { it.concurrency = 0; }), HasSubstr("concurrency"));
  EXPECT_THAT(complaint([](CleanUpStep& it) { it.timeout = 0s; }), HasSubstr("timeout"));
  config_.clean_up_steps = {good, good};
  EXPECT_THAT(Validate(config_).ToString(), HasSubstr("another step"));
}

struct StepsInBadWeather : Steps, testing::WithParamInterface<int> {
  StepsInBadWeather() : Steps(GetParam()) {}
};

TEST_P(StepsInBadWeather, AlwaysSucceedBeforeTheNameIsFree) {
  std::mt19937 random(GetParam());
  outcome_ = [&](const std::string& name) {
    EXPECT_TRUE(server_.HasNamespace(name));
    return random() % 2 == 0 ? absl::OkStatus() : absl::UnavailableError("busy");
  };
  takes_ = 2s;
  step().before_content = GetParam() % 4 < 2;
  if (GetParam() % 2 == 0) StartStock();
  for (int i = 0; i < 20; ++i) CreatePreview("pr-" + std::to_string(i));
  Start();
  server_.SetFaults({.server_error = 0.05,
                     .throttle = 0.02,
                     .timeout = 0.01,
                     .reset = 0.03,
                     .cut_body = 0.02,
                     .watch_break = 0.02,
                     .watch_silence = 0.01,
                     .jitter = 50ms});
  for (int i = 0; i < 20; ++i) {
    ASSERT_OK(server_.DeleteNamespace("pr-" + std::to_string(i)));
    clock_->RunFor(random() % 3000 * 1ms);
    if (random() % 4 == 0) Start();
    if (random() % 10 == 0) server_.Restart(2s);
  }
  EXPECT_TRUE(AllGoWithin(2h));
  EXPECT_THAT(freed_uncleaned_, IsEmpty());
  EXPECT_THAT(cleaned_, SizeIs(20));
}

INSTANTIATE_TEST_SUITE_P(Seeds, StepsInBadWeather, testing::Range(1, 13));

}  // namespace
}  // namespace nsctl
