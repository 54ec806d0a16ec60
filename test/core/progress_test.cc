// No kind of work starves another, and trouble slows only what it touches. Default
// settings, so the first deletion also pays the wait for a stock controller.
#include "core/scenario.h"

namespace nsctl {
namespace {

class Progress : public Scenario {
 protected:
  explicit Progress(fake::ServerConfig server = {.cost = fake::TwoCoreLoopbackCost()})
      : Scenario(std::move(server)) {
    config_.guard_reused_names = true;
    AddManagersObjects();
    RaiseFence();
  }

  void CreateHolding(const std::string& ns, std::string_view resource, int count) {
    ASSERT_OK(server_.CreateNamespace(ns));
    for (int i = 0; i < count; ++i)
      ASSERT_OK(server_.Create(resource, ns, "o" + std::to_string(i)));
  }

  bool GoesWithin(const std::string& ns, Duration limit) {
    return clock_->RunUntil([&] { return !server_.HasNamespace(ns); }, limit);
  }
};

TEST_F(Progress, AStreamAtALowRateKeepsUpAndALargeNamespaceGetsItsShare) {
  config_.client.qps = 20;
  config_.client.burst = 20;
  CreateHolding("large", "configmaps", 600);
  Start();
  for (int i = 0; i < 60; ++i) {
    if (i == 20) {
      ASSERT_OK(server_.DeleteNamespace("large"));
    }
    DeleteHolding("small-" + std::to_string(i), "configmaps");
    clock_->RunFor(1s);
  }
  EXPECT_LE(server_.CountTerminatingNamespaces(), 15);
  EXPECT_FALSE(server_.HasNamespace("large"));
}

TEST_F(Progress, OneDeletionForEveryTwentyRequestsIsKeptUpWith) {
  config_.guard_reused_names = false;
  config_.hold = config_.sweep.linger = 200ms;
  config_.client.qps = 60;
  config_.client.burst = 10;
  CreateHolding("large", "configmaps", 600);
  Start();
  for (int sent = 0; sent < 30; ++sent) {
    const std::string ns = "stream-" + std::to_string(sent);
    const std::int64_t next = Requests() + 20;
    DeleteHolding(ns, "configmaps");
    if (sent == 5) {
      ASSERT_OK(server_.DeleteNamespace("large"));
    }
    ASSERT_TRUE(
        clock_->RunUntil([&] { return Requests() >= next || !server_.HasNamespace(ns); }, 1min));
  }
  EXPECT_LE(server_.CountTerminatingNamespaces() - (server_.HasNamespace("large") ? 1 : 0), 10);
  EXPECT_LT(server_.CountObjects("configmaps", "large"), 600);
  EXPECT_TRUE(AllGoWithin(1min));
}

TEST_F(Progress, DiscoverysAgeIsCheckedAsEachFinalizeLeavesTheQueue) {
  config_.client.qps = 5;
  config_.client.burst = 100;
  config_.sweep.early_pods = false;
  config_.discovery.max_age = 3s;
  TimePoint discovered;
  int finalizes = 0;
  server_.OnRequest([&](const fake::RequestSeen& seen) {
    if (seen.resource == "discovery") discovered = clock_->Now();
    if (seen.resource != "namespaces/finalize") return;
    ++finalizes;
    // A fetch ends three requests after its last document.
    EXPECT_LT(clock_->Now() - discovered, config_.discovery.max_age + 1s);
  });
  Start();
  for (int i = 0; i < 200; ++i) {
    ASSERT_OK(server_.CreateNamespace("empty-" + std::to_string(i)));
    ASSERT_OK(server_.DeleteNamespace("empty-" + std::to_string(i)));
  }
  EXPECT_TRUE(AllGoWithin(2min));
  EXPECT_EQ(finalizes, 200);
  server_.OnRequest(nullptr);
}

TEST_F(Progress, ALargeNamespaceNeedsNoTokensSavedUp) {
  config_.guard_reused_names = false;
  config_.client.qps = 20;
  Start();
  DeleteBurst(200);
  ASSERT_TRUE(AllGoWithin(1min));
  CreateHolding("large", "configmaps", 600);
  ASSERT_OK(server_.DeleteNamespace("large"));
  EXPECT_TRUE(GoesWithin("large", 12s));
}

TEST_F(Progress, HugeNamespacesDoNotDelayASmallOne) {
  config_.guard_reused_names = false;
  config_.client.page_size = 100;
  for (int i = 0; i < 16; ++i) CreateHolding("huge-" + std::to_string(i), "secrets", 1500);
  Start();
  for (int i = 0; i < 16; ++i) ASSERT_OK(server_.DeleteNamespace("huge-" + std::to_string(i)));
  clock_->RunFor(2s);
  DeleteBurst(1);
  EXPECT_TRUE(GoesWithin("e2e-0", 6s));
  EXPECT_GT(server_.CountObjects("secrets"), 5000);
  EXPECT_TRUE(AllGoWithin(1min));
}

TEST_F(Progress, OneTimeoutSlowsOnlyItsOwnType) {
  config_.guard_reused_names = false;
  config_.sweep.early_pods = false;
  server_.SetFaults(
      {.refusals = {
           {.verb = Verb::kDeleteCollection, .resource = "pods", .code = 504, .times = 1}}});
  Start();
  DeleteBurst(1);
  EXPECT_TRUE(AllGoWithin(7s));
  EXPECT_EQ(Requests(Verb::kDelete, "pods"), 2);
  EXPECT_EQ(Requests(Verb::kDelete), 2);
}

TEST_F(Progress, OneNamespacesSlowPodsSlowNobodyElses) {
  config_.guard_reused_names = false;
  delay_ = [](const Request& request) {
    if (request.method != Method::kDelete) return Delay();
    return Delay{.serving = request.target.find("/crowd/") != std::string::npos ? 10s : 200ms};
  };
  CreateHolding("crowd", "pods", 2000);
  Start();
  ASSERT_OK(server_.DeleteNamespace("crowd"));
  clock_->RunFor(11s);
  for (int i = 0; i < 100; ++i) DeleteHolding("shop-" + std::to_string(i), "pods");
  // Four at a time, and none during the hold, they would take 5 s more.
  EXPECT_TRUE(GoesWithin("shop-99", 6s));
}

TEST_F(Progress, RepliesSlowerThanTheIdentityWindowOnlySlowItDown) {
  config_.guard_reused_names = false;
  delay_ = [](const Request&) { return Delay{.serving = 2500ms}; };
  Start();
  DeleteBurst(2);
  EXPECT_TRUE(AllGoWithin(3min));
  EXPECT_GT(Requests(Verb::kDelete), 0);
}

TEST_F(Progress, BlockingTypesBeyondTheWatchesArePolled) {
  ASSERT_OK(server_.CreateNamespace("shop"));
  const auto type = [](int i) { return "kind" + std::to_string(i) + "s"; };
  for (int i = 0; i < 70; ++i) {
    ASSERT_OK(server_.InstallCrd({"example.com", type(i), "Kind" + std::to_string(i)}));
    ASSERT_OK(server_.Create(type(i) + ".example.com", "shop", "thing", kHeld));
  }
  config_.guard_reused_names = false;
  config_.backoff = {.base = 1h, .max = 1h};
  Start();
  ASSERT_OK(server_.DeleteNamespace("shop"));
  clock_->RunFor(30s);
  EXPECT_EQ(Requests(Verb::kWatch) - Requests(Verb::kWatch, "namespaces"), 16);
  for (int i = 0; i < 70; ++i) {
    ASSERT_OK(server_.Patch(type(i) + ".example.com", "shop", "thing", kReleased));
  }
  EXPECT_TRUE(AllGoWithin(5s));
}

class OneSeat : public Progress {
 protected:
  static fake::ServerConfig Server() {
    fake::ServerConfig server{.cost = fake::TwoCoreLoopbackCost()};
    server.cost.seats = 1;
    server.cost.queue_length = 0;
    return server;
  }
  OneSeat() : Progress(Server()) {}
};

TEST_F(OneSeat, TheWindowFallsToOneRequest) {
  Start();
  DeleteBurst(40);
  ASSERT_TRUE(clock_->RunUntil([&] { return events_.concurrency == 1; }, 20s));
  EXPECT_TRUE(AllGoWithin(30s));
}

// Seconds until 20 e2e namespaces are gone, for each of 40 seeds.
std::vector<Duration> TimesUnderFaults(const fake::FaultConfig& faults, int crds) {
  std::vector<Duration> times;
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    const auto clock = std::make_shared<fake::VirtualClock>();
    fake::ApiServer server(clock, {.seed = seed, .cost = {.round_trip = 2ms}, .faults = faults});
    for (int i = 0; i < crds; ++i) {
      const std::string number = std::to_string(i);
      EXPECT_TRUE(server.InstallCrd({"example.com", "kind" + number + "s", "Kind" + number}).ok());
    }
    auto controller = *Controller::Start(server.Connect({.audit_with_hold = 5s}),
                                         {.random_seed = seed, .guard_reused_names = false});
    for (int i = 0; i < 20; ++i) {
      EXPECT_TRUE(server.CreateE2eNamespace("e2e-" + std::to_string(i)).ok());
      EXPECT_TRUE(server.DeleteNamespace("e2e-" + std::to_string(i)).ok());
    }
    const TimePoint start = clock->Now();
    clock->RunUntil([&] { return server.CountTerminatingNamespaces() == 0; }, 10min);
    times.push_back(clock->Now() - start);
    EXPECT_EQ(server.CountLeakedObjects(), 0);
    EXPECT_THAT(server.violations(), IsEmpty());
    controller.reset();
    clock->RunFor(1s);
  }
  std::ranges::sort(times);
  testing::Test::RecordProperty("slowest_ms", std::to_string(times.back() / 1ms));
  return times;
}

TEST(LastingFaults, TwoPercentAmongManyTypesCostSeconds) {
  EXPECT_LE(TimesUnderFaults({.server_error = 0.02}, 200)[35], 30s);
}

TEST(LastingFaults, TenPercentStillLetEveryNamespaceGo) {
  EXPECT_LE(TimesUnderFaults({.server_error = 0.1}, 0).back(), 2min);
}

TEST(LastingFaults, SoDoesAMixOfEveryQuickKind) {
  const fake::FaultConfig mix{
      .server_error = 0.025, .throttle = 0.025, .reset = 0.025, .cut_body = 0.025};
  EXPECT_LE(TimesUnderFaults(mix, 0).back(), 2min);
}

}  // namespace
}  // namespace nsctl
