#include "kube/traffic_bounds.h"

#include <gtest/gtest.h>

#include <vector>

namespace nsctl::kube {
namespace {

using namespace std::chrono_literals;

std::bitset<kLanes> Waiting(const std::vector<Lane>& lanes) {
  std::bitset<kLanes> waiting;
  for (const Lane lane : lanes) waiting.set(IndexOf(lane));
  return waiting;
}

TEST(TokenBucket, GivesItsBurstAndThenItsRate) {
  TokenBucket bucket(10, 2, TimePoint());
  const std::vector<std::pair<Duration, Duration>> waits = {
      {0s, 0s}, {0s, 0s}, {0s, 100ms}, {100ms, 0s}, {1h, 0s}, {1h, 0s}, {1h, 100ms}};
  for (const auto& [at, wait] : waits) EXPECT_EQ(bucket.Take(TimePoint(at)), wait);
  EXPECT_TRUE(bucket.IsEmpty(TimePoint(1h)));
  EXPECT_FALSE(bucket.IsEmpty(TimePoint(2h)));
}

TEST(LaneShares, EachLaneGetsItsShareOfEightySends) {
  using enum Lane;
  const std::vector<std::pair<std::vector<Lane>, std::array<int, kLanes>>> cases = {
      {{kSmall, kBulk, kStalled, kRetry}, {0, 50, 10, 10, 10}},
      {{kBulk}, {0, 0, 80, 0, 0}},
      {{kBulk, kRetry}, {0, 0, 40, 0, 40}},
      {{kAhead, kSmall}, {0, 20, 0, 0, 0, 60}},
      {{kAhead}, {0, 0, 0, 0, 0, 80}},
      {{kHost, kAhead, kSmall}, {0, 10, 0, 0, 0, 30, 40}},
      {{kHost}, {0, 0, 0, 0, 0, 0, 80}},
      {{kUrgent, kSmall}, {80, 0, 0, 0, 0}}};
  for (const auto& [lanes, expected] : cases) {
    LaneShares shares;
    std::array<int, kLanes> sends{};
    for (int i = 0; i < 80; ++i) {
      const Lane lane = shares.Next(Waiting(lanes), /*window=*/1).value();
      ++sends[IndexOf(lane)];
      shares.TakeSlot(lane);
      shares.FreeSlot(lane);
    }
    EXPECT_EQ(sends, expected);
  }
}

TEST(LaneShares, LongRequestsLeaveSlotsFree) {
  using enum Lane;
  const std::vector<std::tuple<std::vector<Lane>, int, int>> cases = {
      {{kSmall}, 16, 16},
      {{kHost}, 16, 12},
      {{kBulk}, 16, 12},
      {{kRetry}, 16, 8},
      {{kStalled}, 16, 4},
      {{kStalled}, 1, 1},
      {{kBulk, kStalled, kRetry}, 16, 12}};
  for (const auto& [lanes, window, taken] : cases) {
    LaneShares shares;
    while (const auto lane = shares.Next(Waiting(lanes), window)) shares.TakeSlot(*lane);
    EXPECT_EQ(shares.slots(), taken);
  }
}

}  // namespace
}  // namespace nsctl::kube
