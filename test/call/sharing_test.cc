// How a controller, the toolbox's calls and a host's Client share one connection.
#include <deque>

#include "call/calls.h"
#include "nsctl/client.h"
#include "nsctl/delete.h"
#include "nsctl/orphans.h"

namespace nsctl {
namespace {

class Sharing : public Calls {
 protected:
  explicit Sharing(fake::CostConfig cost = {.round_trip = 2ms}) : Calls({.cost = std::move(cost)}) {
    EXPECT_TRUE(server_.CreateE2eNamespace("shop").ok());
  }

  void StartOnTheConnection() {
    controller_ = *Controller::Start(connection_, config_, &events_);
    clock_->RunFor(1s);
  }

  Duration TimeOfARead(const Client& client) {
    const TimePoint start = clock_->Now();
    Answers<Object> answers;
    const Handle call = client.Get({"v1", "namespaces"}, "", "shop", answers.Sink());
    EXPECT_EQ(Await(answers).status(), absl::OkStatus());
    return clock_->Now() - start;
  }

  // Their answers go to `reads_`.
  void StartReads(const Client& client, int count) {
    for (int i = 0; i < count; ++i) {
      calls_.push_back(client.Get({"v1", "namespaces"}, "", "default", reads_.Sink()));
    }
  }

  Connection connection_ = server_.Connect({.name = "nsctl"});
  Answers<Object> reads_;
  std::deque<Handle> calls_;
};

class SharingTwoCores : public Sharing {
 protected:
  SharingTwoCores() : Sharing(fake::TwoCoreLoopbackCost()) {}
};

TEST_F(SharingTwoCores, AHostsReadTakesUnderASecondBehindThreeThousandNamespaces) {
  StartOnTheConnection();
  const Client client(connection_);
  DeleteBurst(3000);
  const TimePoint start = clock_->Now();
  std::vector<Duration> times;
  while (server_.CountTerminatingNamespaces() > 0 && clock_->Now() < start + 10min) {
    times.push_back(TimeOfARead(client));
    clock_->RunFor(100ms);
  }
  EXPECT_EQ(server_.CountTerminatingNamespaces(), 0);
  ASSERT_GT(times.size(), 100U);
  std::ranges::sort(times);
  EXPECT_LT(times.back() / 1ms, 1000);
  RecordProperty("reads", std::to_string(times.size()));
  RecordProperty("median_ms", std::to_string(times[times.size() / 2] / 1ms));
  RecordProperty("slowest_ms", std::to_string(times.back() / 1ms));
}

TEST_F(Sharing, APlanIsAnsweredWithinAFewRequestsOfABacklog) {
  config_.client = {.qps = 20, .burst = 20};
  StartOnTheConnection();
  DeleteBurst(200);
  // These fill the lane that a caller's own deletions take.
  for (int i = 0; i < 100; ++i) {
    calls_.push_back(controller_->Delete({"e2e-" + std::to_string(i)}, 0s, [](const auto&) {}));
  }
  for (const Duration pause : {1s, 9s, 20s}) {
    clock_->RunFor(pause);
    const std::int64_t before = Requests();
    const TimePoint start = clock_->Now();
    Answers<DeletionPlan> plan;
    const Handle call = PlanDeletion(connection_, {.names = {"shop"}}, {config_}, plan.Sink());
    EXPECT_THAT(Await(plan).value().namespaces, SizeIs(1));
    EXPECT_LE(Requests() - before, 10);
    EXPECT_GT(server_.CountTerminatingNamespaces(), 100);
    RecordProperty("ms_after_" + std::to_string(pause / 1s),
                   std::to_string((clock_->Now() - start) / 1ms));
  }
}

TEST_F(Sharing, NewLimitsTakeEffectWhileACallWithTheOldOnesWaits) {
  config_.client = {.qps = 2, .burst = 1};
  StartOnTheConnection();
  DeleteBurst(200);
  Answers<OrphanReport> found;
  const Handle call = FindOrphans(connection_, {config_.client}, found.Sink());
  clock_->RunFor(6s);
  ASSERT_OK(controller_->SetLimits(5000, 500, 100));
  EXPECT_TRUE(AllGoWithin(7s));
  EXPECT_THAT(found, IsEmpty());
  EXPECT_EQ(Await(found).status(), absl::OkStatus());
}

TEST_F(Sharing, ASlowDeleteNamespacesKeepsToItsLimitsAndLeavesTheControllerItsOwn) {
  config_.namespace_selector = "!spared";
  ASSERT_OK(server_.Patch("namespaces", "", "shop", R"({"metadata":{"labels":{"spared":""}}})"));
  StartOnTheConnection();
  DeleteOptions slow{.controller = config_};
  slow.controller.namespace_selector.clear();
  slow.controller.client = {.qps = 2, .burst = 1, .max_in_flight = 1};
  Answers<DeletionPlan> plan;
  Handle call = PlanDeletion(connection_, {.names = {"shop"}}, slow, plan.Sink());
  const DeletionPlan chosen = Await(plan).value();
  Answers<DeletionReport> report;
  call = DeleteNamespaces(connection_, chosen, slow, report.Sink());
  clock_->RunFor(3s);
  DeleteBurst(200);
  EXPECT_TRUE(clock_->RunUntil([&] { return events_.finished.size() == 200; }, 8s));
  // Nine types with content take a request each.
  EXPECT_TRUE(server_.HasNamespace("shop"));
  EXPECT_EQ(Await(report).value().changes.at(0).result, Change::Result::kDone);
}

TEST_F(Sharing, AClientsLimitsBoundItAlone) {
  StartOnTheConnection();
  StartReads(Client(connection_, {.qps = 10, .burst = 1}), 100);
  clock_->RunFor(1950ms);
  EXPECT_THAT(reads_, SizeIs(20));
  EXPECT_EQ(TimeOfARead(Client(connection_)), 2ms);

  calls_.clear();
  reads_.clear();
  StartReads(Client(connection_, {.max_in_flight = 2}), 100);
  clock_->RunFor(21ms);
  EXPECT_THAT(reads_, SizeIs(20));
}

TEST_F(Sharing, AClientsRateHoldsFromOneCallToTheNext) {
  const Client client(connection_, {.qps = 1, .burst = 1});
  const Client other(connection_);
  StartReads(other, 1);
  EXPECT_LT(TimeOfARead(client), 100ms);
  EXPECT_GT(TimeOfARead(client), 900ms);
}

TEST_F(Sharing, AControllersLimitsBoundAllAndAFloodOfReadsStarvesNobody) {
  config_.client = {.qps = 50, .burst = 5};
  StartOnTheConnection();
  const std::int64_t before = Requests();
  const TimePoint start = clock_->Now();
  StartReads(Client(connection_), 5000);
  DeleteBurst(10);
  EXPECT_LT(TimeOfARead(Client(connection_)), 300ms);
  EXPECT_TRUE(AllGoWithin(30s));
  EXPECT_LT(reads_.size(), 5000U);
  EXPECT_LE(Requests() - before, 5 + 1 + (clock_->Now() - start) / 20ms);
}

}  // namespace
}  // namespace nsctl
