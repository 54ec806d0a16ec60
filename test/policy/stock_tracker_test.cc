// On what grounds a name may be freed (safety rule 8).
#include "policy/stock_tracker.h"

#include <gtest/gtest.h>

namespace nsctl::policy {
namespace {

using namespace std::chrono_literals;

class Tracker : public testing::Test {
 protected:
  Tracker() { tracker_.ListEnded({}, now_ - 1h); }

  void See(const std::string& name, std::size_t conditions = 0, bool failure = false) {
    const WallTime wall(now_.time_since_epoch());
    tracker_.Saw({name, "uid", ++version_, wall - 1h, wall, conditions, failure}, now_, wall);
  }

  // "0" to "9", whose hold then passes.
  void SeeTenDeleted() {
    for (int i = 0; i < 10; ++i) See(std::to_string(i));
    now_ += 6s;
  }

  void Confirm(int unmarked) {
    ASSERT_EQ(tracker_.ChooseWitnesses(pace_, now_).size(), 4);
    tracker_.Confirm(unmarked, now_);
  }

  void Nudge(const std::string& name) {
    tracker_.WritingConditions(name, 1);
    See(name, 1);
  }

  // Nudges "0", and sees a pass fail in it that much later.
  Grounds FailAfter(Duration gap, std::size_t words = 3) {
    Nudge("0");
    now_ += gap;
    See("0", words, /*failure=*/true);
    return GroundsFor("0");
  }

  Grounds GroundsFor(const std::string& name) const {
    return tracker_.MayFinalize(name, pace_, now_).grounds;
  }

  TimePoint now_{10h};
  std::uint64_t version_ = 0;
  Pace pace_{.types = 30, .latency = 10ms};
  StockTracker tracker_{/*stock_workers=*/2};
};

TEST_F(Tracker, StockCannotHaveBegunSoonAfterTheDeletion) {
  See("ci");
  now_ += 2s;
  EXPECT_EQ(GroundsFor("ci"), Grounds::kNotBegun);
  now_ += 1s;
  EXPECT_EQ(GroundsFor("ci"), Grounds::kNone);
}

TEST_F(Tracker, AListSaysNothingOfWhenTheDeletionWas) {
  tracker_.ListBegan();
  See("ci");
  tracker_.ListEnded({"ci"}, now_);
  EXPECT_EQ(GroundsFor("ci"), Grounds::kNone);
}

TEST_F(Tracker, AnEarlierLifeMayHaveBookedTheNameAPass) {
  See("9");
  tracker_.Left("9", now_);
  See("9");
  EXPECT_EQ(GroundsFor("9"), Grounds::kNone);
  tracker_.Left("9", now_);
  SeeTenDeleted();
  Confirm(4);
  EXPECT_EQ(GroundsFor("8"), Grounds::kNotReached);
  EXPECT_EQ(GroundsFor("9"), Grounds::kNone);
}

TEST_F(Tracker, TwoWavesOfWitnessesClearThoseBehindThemForAWhile) {
  SeeTenDeleted();
  EXPECT_EQ(GroundsFor("3"), Grounds::kNone);
  EXPECT_EQ(GroundsFor("4"), Grounds::kNeedsWitnesses);
  Confirm(3);
  EXPECT_EQ(GroundsFor("4"), Grounds::kNeedsWitnesses);
  Confirm(4);
  EXPECT_EQ(GroundsFor("3"), Grounds::kNone);
  EXPECT_EQ(GroundsFor("4"), Grounds::kNotReached);
  now_ += 1s;
  EXPECT_EQ(GroundsFor("4"), Grounds::kNeedsWitnesses);
}

TEST_F(Tracker, AListGivesNoOrderWithinOneSecond) {
  tracker_.ListBegan();
  SeeTenDeleted();
  See("later");
  tracker_.ListEnded({"0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "later"}, now_);
  Confirm(4);
  EXPECT_EQ(GroundsFor("9"), Grounds::kNone);
  EXPECT_EQ(GroundsFor("later"), Grounds::kNotReached);
}

TEST_F(Tracker, ALongLinkTakesMoreWitnesses) {
  SeeTenDeleted();
  pace_.latency = 600ms;
  EXPECT_EQ(GroundsFor("7"), Grounds::kNone);
  EXPECT_EQ(GroundsFor("8"), Grounds::kNeedsWitnesses);
}

TEST_F(Tracker, ANamespaceWithConditionsIsNoWitnessAndHasNoPlaceInTheQueue) {
  SeeTenDeleted();
  for (const char* name : {"0", "9"}) {
    tracker_.WritingConditions(name, 7);
    See(name, 7);
  }
  EXPECT_FALSE(tracker_.seen_another());
  EXPECT_EQ(GroundsFor("4"), Grounds::kNone);
  EXPECT_EQ(GroundsFor("5"), Grounds::kNeedsWitnesses);
  EXPECT_EQ(GroundsFor("9"), Grounds::kNone);
}

TEST_F(Tracker, APassOutOfOrderEndsAllTrustInTheOrder) {
  SeeTenDeleted();
  See("6", 7);
  EXPECT_EQ(GroundsFor("9"), Grounds::kNone);
}

TEST_F(Tracker, OnlyALongBackoffLeavesRoomBetweenFailingPasses) {
  SeeTenDeleted();
  for (int failures = 0; failures < 8; ++failures) {
    EXPECT_EQ(FailAfter(100ms + 5ms * (1 << failures) / 2), Grounds::kNone) << failures;
  }
  EXPECT_EQ(FailAfter(740ms), Grounds::kBetweenPasses);
  now_ += 700ms;
  EXPECT_EQ(GroundsFor("0"), Grounds::kNone);
}

TEST_F(Tracker, AFailureInOtherWordsIsNotTheEndOfStocksPass) {
  constexpr std::size_t kStocks = 2;
  SeeTenDeleted();
  for (std::size_t another = 10; another < 30; ++another) {
    EXPECT_EQ(FailAfter(0s, another), Grounds::kNone);
  }
  for (std::size_t another = 30; another < 40; ++another) {
    FailAfter(1ms * another, kStocks);
    EXPECT_EQ(FailAfter(1s, another), Grounds::kNone);
  }
  EXPECT_EQ(FailAfter(1s, kStocks), Grounds::kBetweenPasses);
}

TEST_F(Tracker, PassesThatOutlastTheBackoffLeaveNoRoomUntilStockIsLeftToSleep) {
  SeeTenDeleted();
  for (int failures = 0; failures < 13; ++failures) {
    EXPECT_EQ(FailAfter(6s), Grounds::kNone) << failures;
  }
  now_ += 16s;
  EXPECT_FALSE(tracker_.EndQuietIfDue("0", now_));
  EXPECT_FALSE(tracker_.NeedsNudge("0"));
  now_ += 1s;
  EXPECT_TRUE(tracker_.EndQuietIfDue("0", now_));
  EXPECT_TRUE(tracker_.NeedsNudge("0"));
  // This pass was under way already, so the nudge's own is still to come.
  EXPECT_EQ(FailAfter(2s), Grounds::kNone);
  EXPECT_EQ(FailAfter(11s), Grounds::kBetweenPasses);
}

TEST_F(Tracker, ALongQueueOfFailingNamespacesLeavesRoomBetweenSlowPasses) {
  SeeTenDeleted();
  for (const char* name : {"1", "2", "3"}) Nudge(name);
  for (int i = 0; i < 9; ++i) EXPECT_EQ(FailAfter(7s), Grounds::kNone);
  Nudge("4");
  EXPECT_EQ(FailAfter(7s), Grounds::kBetweenPasses);
}

TEST_F(Tracker, SilenceShowsThatWeAreAloneUntilTheFirstSign) {
  SeeTenDeleted();
  const TimePoint expected = tracker_.ExpectedAt("0", now_);
  EXPECT_FALSE(tracker_.IsOverdue(expected, pace_, now_ + 8s));
  EXPECT_TRUE(tracker_.IsOverdue(expected, pace_, now_ + 9s));
  tracker_.ConcludeAlone(now_);
  tracker_.Finalizing("0");
  tracker_.Left("0", now_);
  EXPECT_EQ(GroundsFor("1"), Grounds::kAlone);

  tracker_.Left("2", now_);
  EXPECT_EQ(GroundsFor("1"), Grounds::kNone);
  EXPECT_FALSE(tracker_.IsOverdue(expected, pace_, now_ + 60s));
  EXPECT_TRUE(tracker_.IsOverdue(expected, pace_, now_ + 70s));
  tracker_.ConcludeAlone(now_);
  EXPECT_FALSE(tracker_.IsAlone(now_ + 5min));
}

}  // namespace
}  // namespace nsctl::policy
