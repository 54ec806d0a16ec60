#include "fake/rig.h"

namespace nsctl::fake {
namespace {

TEST(VirtualClock, RunsByDeadlineThenByOrderOfScheduling) {
  VirtualClock clock;
  std::string order;
  const Handle late = clock.Schedule(2s, [&] { order += "c"; });
  const Handle first = clock.Schedule(1s, [&] { order += "a"; });
  const Handle second = clock.Schedule(1s, [&] { order += "b"; });
  clock.Post([&] { order += "p"; });
  clock.RunFor(1s);
  EXPECT_EQ(order, "pab");
  EXPECT_TRUE(clock.RunUntil([&] { return order == "pabc"; }));
}

TEST(VirtualClock, ADroppedHandleCancelsAndTimeStopsAtTheLimit) {
  VirtualClock clock;
  const TimePoint start = clock.Now();
  bool ran = false;
  clock.Schedule(1s, [&] { ran = true; }).Reset();
  const Handle never = clock.Schedule(Duration::max(), [&] { ran = true; });
  EXPECT_FALSE(clock.RunUntil([&] { return ran; }, 1min));
  EXPECT_EQ(clock.Now() - start, 1min);
}

}  // namespace
}  // namespace nsctl::fake
