#include "policy/wake.h"

#include <gtest/gtest.h>

namespace nsctl::policy {
namespace {

using namespace std::chrono_literals;

constexpr Backoff kOneToSixty{.base = 1s, .max = 60s};
constexpr TimePoint kNow{100s};

TEST(Wake, AfterAPass) {
  using enum WakeReason;
  const std::vector<std::tuple<WaitFacts, WakeReason, Duration>> cases = {
      {{.last_blocker_gone = true, .failed = true}, kLastBlockerGone, 0s},
      {{.all_watched = true, .backoffs = 3}, kRoutine, 50s},
      {{.all_watched = true, .any_newly_watched = true, .findings_changed = true, .backoffs = 3},
       kNewWatch,
       1s},
      // A watch that keeps breaking must not bring a pass every time.
      {{.all_watched = true, .any_newly_watched = true, .backoffs = 3}, kBackoff, 8s},
      {{.all_watched = true, .stirred = true, .backoffs = 1}, kBackoff, 2s},
      {{.all_watched = true, .failed = true}, kBackoff, 1s},
      {{.backoffs = 1000}, kBackoff, 60s},
  };
  for (const auto& [facts, reason, delay] : cases) {
    const Wake wake = WakeAfterPass(facts, kOneToSixty, kNow, /*random=*/0);
    EXPECT_EQ(wake.reason, reason) << delay.count();
    EXPECT_EQ(wake.at - kNow, delay);
    EXPECT_EQ(wake.NeedsFullPass(), reason == kLastBlockerGone);
  }
}

TEST(Wake, RoutineRechecksCoincide) {
  const auto at = [](TimePoint now, std::uint64_t random) {
    return WakeAfterPass({.all_watched = true}, kOneToSixty, now, random).at;
  };
  EXPECT_EQ(at(kNow, 1), at(kNow + 7s, 12345));
}

TEST(Wake, OnNews) {
  const auto wake = [](const WaitFacts& facts, bool first_removal) {
    return WakeOnNews(facts, first_removal, kOneToSixty, kNow, /*random=*/0);
  };
  EXPECT_EQ(wake({.last_blocker_gone = true, .stirred = true}, false)->at, kNow);
  EXPECT_EQ(wake({.stirred = true, .objects = 500, .backoffs = 9}, true)->at, kNow + 1500ms);
  EXPECT_EQ(wake({.backoffs = 2}, false)->at, kNow + 4s);
  EXPECT_FALSE(wake({.stirred = true}, false));
}

}  // namespace
}  // namespace nsctl::policy
