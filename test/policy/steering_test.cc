#include "kube/steering.h"

#include <gtest/gtest.h>

namespace nsctl::kube {
namespace {

using namespace std::chrono_literals;

// A server that ends a request each millisecond, and a client that always has more.
struct Path {
  Duration LatencyWith(int in_flight) const {
    return std::max<Duration>(round_trip + 1ms, in_flight * 1ms);
  }
  int Queued() const { return steering.size() - static_cast<int>(round_trip / 1ms) - 1; }

  void Run(Duration length, int one_slow_in = 0) {
    for (const TimePoint end = now + length; now < end; ++replies) {
      const int in_flight = steering.size();
      const Duration latency = LatencyWith(in_flight);
      now += latency / in_flight;
      const bool slow = one_slow_in > 0 && replies % one_slow_in == 0;
      steering.Record({"delete", latency + (slow ? 1s : 0s), in_flight, /*limited=*/true}, now);
    }
  }

  explicit Path(Duration its_round_trip) : round_trip(its_round_trip) {
    steering.Record({"delete", LatencyWith(1), 1}, now);
  }

  Duration round_trip;
  Steering steering;
  TimePoint now;
  int replies = 0;
};

TEST(Steering, FillsAnyLinkAndQueuesLittle) {
  for (const Duration round_trip : {0ms, 10ms, 100ms, 200ms}) {
    Path path(round_trip);
    path.Run(10s);
    EXPECT_NEAR(path.Queued(), Steering::kQueued, 2) << round_trip / 1ms;
  }
}

TEST(Steering, AFewSlowRepliesAreNoQueue) {
  Path path(100ms);
  path.Run(10s, /*one_slow_in=*/3);
  EXPECT_GE(path.Queued(), 0);
}

TEST(Steering, FollowsARouteThatGrowsLonger) {
  Path path(10ms);
  path.Run(10s);
  path.round_trip = 100ms;
  path.Run(140s);
  EXPECT_NEAR(path.Queued(), Steering::kQueued, 2);
}

TEST(Steering, ItsOwnQueueDoesNotGrowOverTime) {
  for (const Duration round_trip : {0ms, 100ms}) {
    Path path(round_trip);
    path.Run(1230s);
    EXPECT_LE(path.Queued(), 2 * Steering::kQueued) << round_trip / 1ms;
  }
}

TEST(Steering, DoesNotGrowUnused) {
  Steering steering;
  for (int i = 0; i < 100; ++i) steering.Record({"get", 100ms, 15}, TimePoint());
  EXPECT_EQ(steering.size(), kFirstWindow);
}

}  // namespace
}  // namespace nsctl::kube
