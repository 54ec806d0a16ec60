// The window of requests, with default settings, on links of several lengths.
#include "core/scenario.h"

namespace nsctl {
namespace {

class Link : public Scenario {
 protected:
  explicit Link(Duration round_trip) : Scenario(Server(round_trip)) {}

  // The limit after each request of a burst that goes within `limit` of its deletion.
  std::vector<int> LimitsInABurst(int namespaces, Duration limit) {
    Start();
    DeleteBurst(namespaces);
    std::vector<int> limits;
    server_.OnRequest([&](const fake::RequestSeen&) { limits.push_back(events_.concurrency); });
    EXPECT_TRUE(AllGoWithin(limit));
    server_.OnRequest(nullptr);
    std::ranges::sort(limits);
    return limits;
  }

 private:
  static fake::ServerConfig Server(Duration round_trip) {
    fake::ServerConfig config{.cost = fake::TwoCoreLoopbackCost()};
    config.cost.round_trip = round_trip;
    return config;
  }
};

struct ShortLink : Link {
  ShortLink() : Link(100us) {}
};

struct LongLink : Link {
  LongLink() : Link(100ms) {}
};

TEST_F(ShortLink, LeavesFewRequestsQueuedInTheServer) {
  const std::vector<int> limits = LimitsInABurst(200, 7600ms);
  EXPECT_LE(limits[limits.size() / 2], 13);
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
