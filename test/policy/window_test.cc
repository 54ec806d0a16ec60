#include "kube/window.h"

#include <gtest/gtest.h>

#include "kube/rate_limiter.h"

namespace nsctl::kube {
namespace {

using namespace std::chrono_literals;

constexpr Duration kAim = RateLimiter::kServerTerms.aim;

// A server that deletes an object each `service`, and a client that always has more.
struct Path {
  explicit Path(Duration its_wait, Duration its_service = 1ms)
      : wait(its_wait), service(its_service) {}

  // The fewest in flight that keep the server busy.
  int Knee() const { return static_cast<int>((wait + service) / service); }
  Duration LatencyWith(int in_flight) const {
    return std::max(wait + service, in_flight * service);
  }

  void Run(Duration length, const std::function<void(Window::Sample&)>& alter = nullptr) {
    std::vector<int> sizes;
    for (const TimePoint end = now + length; now < end;) {
      const int width = window.size();
      Window::Sample sample{
          .kind = kind, .is_write = true, .time_for_each = LatencyWith(width), .sent_at = now};
      if (is_full) window.NoteFull(now);
      now += sample.time_for_each / width;
      if (alter) alter(sample);
      window.Record(sample, now);
      if (now > end - 1s) sizes.push_back(window.size());
    }
    std::ranges::sort(sizes);
    settled = sizes[sizes.size() / 2];
  }

  // It is busy, and has no longer a queue than the aim, which is doubled for long requests.
  testing::AssertionResult IsAtItsKnee(bool is_long = false) const {
    const Duration longest_queue = (is_long || wait > 4 * kAim ? 2 : 1) * kAim;
    if (settled >= Knee() && LatencyWith(settled) - LatencyWith(1) <= longest_queue + 3 * service) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << settled << " for a knee of " << Knee();
  }

  Duration wait;
  Duration service;
  std::string kind = "delete";
  bool is_full = true;
  Window window{{kAim}, 1'000'000};
  TimePoint now;
  // The median size in the last second of a run.
  int settled = 0;
};

TEST(Window, FindsTheKneeOfAnyServerOnAnyLinkWithinSeconds) {
  for (const Duration wait : {10ms, 40ms, 200ms}) {
    for (const Duration service : {20us, 200us, 1000us}) {
      Path path{wait, service};
      path.Run(4s);
      EXPECT_TRUE(path.IsAtItsKnee()) << wait / 1ms << " ms, " << service / 1us << " us";
    }
  }
}

TEST(Window, StaysNarrowOnASlowServer) {
  Path path{0ms, 9ms};
  path.Run(1min);
  EXPECT_LE(path.settled, 16);
}

TEST(Window, AFewSlowRepliesAreNoQueue) {
  Path path{100ms};
  int replies = 0;
  path.Run(10s,
           [&](Window::Sample& sample) { sample.time_for_each += ++replies % 3 == 0 ? 1s : 0s; });
  EXPECT_GE(path.settled, path.Knee());
}

TEST(Window, AFewQuickRepliesAreNoMeasure) {
  Path path{100ms};
  int replies = 0;
  path.Run(10s,
           [&](Window::Sample& sample) { sample.time_for_each /= ++replies % 7 == 0 ? 3 : 1; });
  EXPECT_GE(path.settled, path.Knee());
}

TEST(Window, APageIsJudgedByItsTimeForEachObject) {
  Path path{10ms};
  int replies = 0;
  path.Run(10s, [&](Window::Sample& sample) { sample.objects = 16 + ++replies % 16; });
  EXPECT_TRUE(path.IsAtItsKnee(/*is_long=*/true));
}

TEST(Window, FollowsARouteThatGrowsLonger) {
  Path path{10ms};
  path.Run(10s);
  path.wait = 100ms;
  path.Run(5s);
  EXPECT_TRUE(path.IsAtItsKnee());
}

TEST(Window, ItsOwnQueueGrowsNeitherOverTimeNorWithEachNewKind) {
  Path path{40ms};
  for (int i = 0; i < 50; ++i) {
    path.kind = std::to_string(i);
    path.Run(5s);
  }
  // A queue of one aim is too short to be doubted.
  EXPECT_TRUE(path.IsAtItsKnee(/*is_long=*/true));
}

TEST(Window, KeepsItsSizeThroughATrickleAndThroughReadsThatWait) {
  Path path{100ms};
  path.Run(5s);
  path.is_full = false;
  path.Run(5s, [](Window::Sample& sample) { sample.time_for_each = 101ms; });
  const auto read = [](Duration time) {
    return [time](Window::Sample& sample) {
      sample = {.kind = "list", .time_for_each = time, .sent_at = sample.sent_at};
    };
  };
  path.Run(1s, read(101ms));
  path.is_full = true;
  path.Run(5s, read(201ms));
  EXPECT_TRUE(path.IsAtItsKnee());
}

TEST(Window, DoesNotGrowUnused) {
  Path path{100ms};
  path.is_full = false;
  path.Run(5s);
  EXPECT_EQ(path.window.size(), Window::kNarrowest);
}

TEST(Window, FollowsItsReplies) {
  // f is a fine reply, s a slow one, t a 429, T a 429 to a request sent before the
  // last one, and a dot lets five seconds pass.
  const std::vector<std::pair<std::string, int>> cases = {
      {"ffffffffff", 8},
      {"t", 4},
      {"tTTT", 4},
      {"tffff", 5},
      {"tffffffffffffffffffffffffffffffffffff", 7},
      {"tffffffffffffffffff.ffff", 8},
      {"ttt", 1},
      {"tttt", 1},
      {"tttffff", 1},
      {"ttt.f", 2},
      {"sssssfff", 4},
      {"ssssffff", 8},
      {"ssssssssssssssssssss", 2}};
  for (const auto& [replies, size] : cases) {
    Window window({kAim}, 8);
    TimePoint now(1s);
    for (const char reply : replies) {
      now += reply == '.' ? 5s : 1ms;
      if (reply == '.') continue;
      using enum Window::Signal;
      window.NoteFull(now);
      window.Record({.is_write = true,
                     .signal = reply == 'f'   ? kFine
                               : reply == 's' ? kSlow
                                              : kThrottled,
                     .sent_at = reply == 'T' ? TimePoint() : now},
                    now);
    }
    EXPECT_EQ(window.size(), size) << replies;
  }
}

}  // namespace
}  // namespace nsctl::kube
