#include "kube/concurrency_limit.h"

#include <gtest/gtest.h>

namespace nsctl::kube {
namespace {

using namespace std::chrono_literals;

// A server that deletes an object each `service`, and a client that always has more.
struct Path {
  explicit Path(Duration its_wait, Duration its_service = 1ms)
      : wait(its_wait), service(its_service) {
    steering.Record({kind, /*is_write=*/true, LatencyWith(1)});
  }

  // The fewest in flight that keep the server busy.
  int Knee() const { return static_cast<int>((wait + service) / service); }
  Duration LatencyWith(int in_flight) const {
    return std::max(wait + service, in_flight * service);
  }
  Duration Queue() const { return LatencyWith(steering.size()) - LatencyWith(1); }

  void Run(Duration length, const std::function<void(ConcurrencyLimit::Sample&)>& alter = nullptr) {
    for (Duration passed{}; passed < length;) {
      const int width = steering.size();
      ConcurrencyLimit::Sample sample{.kind = kind,
                                      .is_write = true,
                                      .latency = LatencyWith(width),
                                      .load = {width, width, /*limited=*/true}};
      passed += sample.latency / width;
      if (alter) alter(sample);
      steering.Record(sample);
    }
  }

  // It is busy, and has no longer a queue than batching pays for.
  testing::AssertionResult IsAtItsKnee() const {
    const Duration longest =
        std::clamp(ConcurrencyLimit::kQueued * service, ConcurrencyLimit::kShortestQueue,
                   ConcurrencyLimit::kLongestQueue);
    if (steering.size() >= Knee() && Queue() <= longest + 3 * service) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << steering.size() << " for a knee of " << Knee();
  }

  Duration wait;
  Duration service;
  std::string kind = "delete";
  ConcurrencyLimit steering;
};

TEST(ConcurrencyLimit, FindsTheKneeOfAnyServerOnAnyLinkWithinSeconds) {
  for (const Duration wait : {10ms, 40ms, 200ms}) {
    for (const Duration service : {20us, 200us, 1000us}) {
      Path path{wait, service};
      path.Run(4s);
      EXPECT_TRUE(path.IsAtItsKnee()) << wait / 1ms << " ms, " << service / 1us << " us";
    }
  }
}

TEST(ConcurrencyLimit, StaysNarrowOnASlowServer) {
  Path path{0ms, 9ms};
  path.Run(1min);
  EXPECT_LE(path.steering.size(), kFirstWindow);
}

TEST(ConcurrencyLimit, AFewSlowRepliesAreNoQueue) {
  Path path{100ms};
  int replies = 0;
  path.Run(10s, [&](ConcurrencyLimit::Sample& sample) {
    sample.latency += ++replies % 3 == 0 ? 1s : 0s;
  });
  EXPECT_GE(path.steering.size(), path.Knee());
}

TEST(ConcurrencyLimit, AFewQuickRepliesAreNoMeasure) {
  Path path{100ms};
  int replies = 0;
  path.Run(10s,
           [&](ConcurrencyLimit::Sample& sample) { sample.latency /= ++replies % 7 == 0 ? 3 : 1; });
  EXPECT_GE(path.steering.size(), path.Knee());
}

TEST(ConcurrencyLimit, APageIsJudgedByItsTimeForEachObject) {
  Path path{10ms};
  int replies = 0;
  path.Run(10s, [&](ConcurrencyLimit::Sample& sample) {
    sample.objects = 16 + ++replies % 16;
    sample.latency *= sample.objects;
  });
  EXPECT_TRUE(path.IsAtItsKnee());
}

TEST(ConcurrencyLimit, FollowsARouteThatGrowsLonger) {
  Path path{10ms};
  path.Run(10s);
  path.wait = 100ms;
  path.Run(5s);
  EXPECT_TRUE(path.IsAtItsKnee());
}

TEST(ConcurrencyLimit, ItsOwnQueueGrowsNeitherOverTimeNorWithEachNewKind) {
  Path path{40ms};
  for (int i = 0; i < 50; ++i) {
    path.kind = std::to_string(i);
    path.Run(5s);
  }
  EXPECT_TRUE(path.IsAtItsKnee());
}

TEST(ConcurrencyLimit, KeepsItsSizeThroughATrickleAndThroughReadsThatWait) {
  Path path{100ms};
  path.Run(5s);
  path.Run(5s, [](ConcurrencyLimit::Sample& sample) {
    sample.latency = 101ms;
    sample.load = {1, 1};
  });
  for (int i = 0; i < 5; ++i) path.steering.Record({"list", /*is_write=*/false, 101ms});
  path.Run(5s, [](ConcurrencyLimit::Sample& sample) {
    sample.kind = "list";
    sample.is_write = false;
    sample.latency += 100ms;
  });
  EXPECT_TRUE(path.IsAtItsKnee());
}

TEST(ConcurrencyLimit, DoesNotGrowUnused) {
  ConcurrencyLimit steering;
  for (int i = 0; i < 100; ++i) steering.Record({"delete", true, 100ms, 1, {15, 15}});
  EXPECT_EQ(steering.size(), kFirstWindow);
}

}  // namespace
}  // namespace nsctl::kube
