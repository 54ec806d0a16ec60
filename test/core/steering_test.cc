// The window of requests, with default settings, on links of several lengths and servers of several
// sizes.
#include "core/scenario.h"

namespace nsctl {
namespace {

class Link : public Scenario {
 protected:
  explicit Link(Duration round_trip, int cores = 2, Duration etcd_latency = 0ms,
                const fake::CostConfig& cost = fake::TwoCoreLoopbackCost())
      : Scenario(Server({.cost = cost}, round_trip, cores, etcd_latency)) {}

  // The limit after each request of a burst that goes within `limit` of its deletion.
  std::vector<int> LimitsInABurst(int namespaces, Duration limit) {
    if (!controller_) Start();
    DeleteBurst(namespaces);
    std::vector<int> limits;
    server_.OnRequest([&](const fake::RequestSeen&) { limits.push_back(events_.concurrency); });
    EXPECT_TRUE(AllGoWithin(limit));
    server_.OnRequest(nullptr);
    std::ranges::sort(limits);
    return limits;
  }

 private:
  static fake::ServerConfig Server(fake::ServerConfig config, Duration round_trip, int cores,
                                   Duration etcd_latency) {
    config.cost.round_trip = round_trip;
    config.cost.cores = cores;
    config.cost.etcd_latency = etcd_latency;
    return config;
  }
};

struct ShortLink : Link {
  ShortLink() : Link(100us) {}
};

struct LongLink : Link {
  LongLink() : Link(100ms) {}
};

struct OneCore : Link {
  OneCore() : Link(100us, 1, 5ms, fake::OneCoreMasterCost()) {}
};

struct ManyCores : Link {
  ManyCores() : Link(100us, 64, 5ms) {}

  // The deletecollections for 2,000 Events, until they have gone or `limit` has passed the hold.
  std::int64_t RequestsForEvents(Duration limit) {
    Start();
    EXPECT_EQ(server_.CreateNamespace("noisy"), absl::OkStatus());
    for (int i = 0; i < 2000; ++i) {
      EXPECT_EQ(server_.Create("events", "noisy", std::to_string(i)), absl::OkStatus());
    }
    EXPECT_EQ(server_.DeleteNamespace("noisy"), absl::OkStatus());
    went_in_time_ = AllGoWithin(config_.hold + limit);
    return Requests(Verb::kDeleteCollection, "events");
  }

  bool went_in_time_ = false;
};

TEST_F(OneCore, IsKeptBusyByANarrowWindow) {
  const std::vector<int> limits = LimitsInABurst(200, 30s);
  EXPECT_LE(limits[limits.size() / 2], 24);
}

TEST_F(ManyCores, GetAWideWindowWhichTheNextBurstStartsWith) {
  const std::vector<int> first = LimitsInABurst(1500, 6s);
  EXPECT_GE(first[first.size() / 2], 500);
  clock_->RunFor(1h);
  EXPECT_GE(LimitsInABurst(20, 5500ms).front(), 500);
}

TEST_F(ManyCores, ShareOneCollection) {
  // One request would take 32 s.
  EXPECT_LT(RequestsForEvents(2500ms), 100);
  EXPECT_TRUE(went_in_time_);
}

TEST_F(ManyCores, ShareItNoWiderThanTheUserAllows) {
  config_.parallel_deletes = 4;
  EXPECT_EQ(RequestsForEvents(8s), 4);
  EXPECT_FALSE(went_in_time_);
}

TEST_F(ShortLink, GetsNoWiderAWindowThanPays) {
  const std::vector<int> limits = LimitsInABurst(200, 7600ms);
  EXPECT_LE(limits[limits.size() / 2], 96);
}

TEST_F(ManyCores, AWebhookThatServesFortyASecondKeepsAShortQueue) {
  TimePoint free_at;
  Duration longest_queue{};
  delay_ = [&](const Request& request) {
    if (request.method != Method::kDelete || request.target.find("/secrets") == std::string::npos)
      return Delay();
    free_at = std::max(free_at, clock_->Now()) + 25ms;
    longest_queue = std::max(longest_queue, free_at - clock_->Now());
    return Delay{.serving = free_at - clock_->Now()};
  };
  // The webhook alone takes 15 s.
  LimitsInABurst(600, 21s);
  RecordProperty("longest_queue_ms", static_cast<int>(longest_queue / 1ms));
  EXPECT_LT(longest_queue, 1s);
}

TEST_F(ManyCores, AWebhookThatIsSlowButHasNoQueueIsNotNarrowed) {
  delay_ = [](const Request& request) {
    const bool is_judged =
        request.method == Method::kDelete && request.target.find("/secrets") != std::string::npos;
    return Delay{.serving = is_judged ? 500ms : 0ms};
  };
  // Sixteen at a time would take 19 s.
  LimitsInABurst(600, 9s);
}

TEST_F(ShortLink, TheLeaseIsKeptWhileSlowDeletesFillAWideWindow) {
  config_.leader_election.enabled = true;
  config_.client.adaptive_concurrency = false;
  config_.client.max_in_flight = 350;
  delay_ = [](const Request& request) {
    // The transport lets only urgent requests pass a pool that is full.
    EXPECT_TRUE(request.is_urgent || request.target.find("/leases/nsctl") == std::string::npos);
    return Delay{.serving = request.method == Method::kDelete ? 20s : 0s};
  };
  audited_ = false;
  Start();
  DeleteBurst(400);
  EXPECT_FALSE(clock_->RunUntil([&] { return !events_.leading; }, 1min));
}

TEST_F(ShortLink, TenThousandGoAtASteadyPaceOldestFirst) {
  constexpr int kBacklog = 10000;
  restless_ = true;
  // That clock runs a little fast, which the audit would take for a short hold.
  audited_ = false;
  Start();
  const TimePoint start = clock_->Now();
  DeleteBurst(kBacklog);
  ASSERT_TRUE(clock_->RunUntil(
      [&] { return server_.CountTerminatingNamespaces() <= kBacklog * 3 / 4; }, 5min));
  const Duration until_a_quarter = clock_->Now() - start - config_.hold;
  EXPECT_FALSE(server_.HasNamespace("e2e-0"));
  EXPECT_TRUE(server_.HasNamespace("e2e-" + std::to_string(kBacklog / 2)));
  ASSERT_TRUE(AllGoWithin(5min));
  EXPECT_LE(until_a_quarter, 0.35 * (clock_->Now() - start - config_.hold));
}

TEST_F(LongLink, IsFilled) {
  const std::vector<int> limits = LimitsInABurst(200, 8700ms);
  EXPECT_GT(limits[limits.size() / 2], 64);
  EXPECT_LT(limits[limits.size() / 2], 160);
}

TEST_F(LongLink, StaysWithinTheUsersBound) {
  config_.client.max_in_flight = 16;
  EXPECT_EQ(LimitsInABurst(200, 25s).back(), 16);
}

TEST_F(LongLink, IsNotSteeredIfThatIsTurnedOff) {
  config_.client.adaptive_concurrency = false;
  EXPECT_THAT(LimitsInABurst(200, 25s), testing::Each(config_.client.max_in_flight));
}

TEST_F(LongLink, ACensusOfManyTypesTakesFewRoundTrips) {
  for (int i = 0; i < 500; ++i) {
    ASSERT_OK(server_.InstallCrd(
        {"example.com", "kind" + std::to_string(i) + "s", "Kind" + std::to_string(i)}));
  }
  LimitsInABurst(1, 7s);
}

}  // namespace
}  // namespace nsctl
