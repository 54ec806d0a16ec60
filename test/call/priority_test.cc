// The priority of a Controller::Delete.
#include "call/calls.h"

namespace nsctl {
namespace {

class Priorities : public Calls {
 protected:
  Priorities() : Calls({.cost = fake::TwoCoreLoopbackCost()}) {}

  void Ask(const std::string& name, DeletePriority priority) {
    if (!server_.HasNamespace(name)) {
      ASSERT_OK(server_.CreateE2eNamespace(name));
    }
    calls_.push_back(controller_->Delete({name}, 0s, priority, [this, name](const auto& answer) {
      EXPECT_EQ(answer.value().state, Explanation::State::kAbsent);
      gone_.insert(name);
    }));
  }

  void AskMany(const std::string& prefix, int count, DeletePriority priority) {
    for (int i = 0; i < count; ++i) Ask(prefix + std::to_string(i), priority);
  }

  // From the call to its answer.
  int UrgentMilliseconds(const std::string& name) {
    const TimePoint start = clock_->Now();
    Ask(name, DeletePriority::kUrgent);
    EXPECT_TRUE(clock_->RunUntil([&] { return gone_.contains(name); }));
    return static_cast<int>((clock_->Now() - start) / 1ms);
  }

  void TearDown() override {
    calls_.clear();
    Calls::TearDown();
  }

  // With the backlog's DELETEs, and at two points of its sweep.
  void ExpectUrgentOnesToOvertake(int backlog, Duration within) {
    for (const std::string name : {"first", "second", "third"}) {
      const int after_hold = UrgentMilliseconds(name) - static_cast<int>(config_.hold / 1ms);
      EXPECT_THAT(after_hold, testing::AllOf(testing::Ge(0), testing::Lt(within / 1ms))) << name;
      RecordProperty(name + "_ms_after_hold", after_hold);
      EXPECT_LT(std::ssize(gone_), backlog / 2) << name;
    }
  }

  std::vector<Handle> calls_;
  std::set<std::string> gone_;
};

TEST_F(Priorities, AnUrgentOneOvertakesFiveHundredOfTheSameHostAtFiftyQps) {
  config_.client = {.qps = 50, .burst = 50};
  Start();
  AskMany("asked-", 500, DeletePriority::kNormal);
  ExpectUrgentOnesToOvertake(500, 3s);
  clock_->RunFor(10s);
  EXPECT_LT(UrgentMilliseconds("asked-499"), 3000);
}

TEST_F(Priorities, AnUrgentOneGoesSoonAfterItsHoldBehindThreeThousandCalls) {
  Start();
  AskMany("asked-", 3000, DeletePriority::kNormal);
  ExpectUrgentOnesToOvertake(3000, 1500ms);
}

TEST_F(Priorities, AnUrgentOneGoesSoonAfterItsHoldBehindThreeThousandOfOthers) {
  Start();
  DeleteBurst(3000);
  ExpectUrgentOnesToOvertake(3000, 1500ms);
  EXPECT_GT(server_.CountTerminatingNamespaces(), 1500);
}

TEST_F(Priorities, ALowOneGoesWhileHigherOnesStillWait) {
  config_.client = {.qps = 50, .burst = 50};
  Start();
  AskMany("normal-", 300, DeletePriority::kNormal);
  clock_->RunFor(20s);
  Ask("low", DeletePriority::kLow);
  AskMany("urgent-", 300, DeletePriority::kUrgent);
  ASSERT_TRUE(clock_->RunUntil([&] { return gone_.contains("low"); }));
  EXPECT_LT(gone_.size(), 300);
}

}  // namespace
}  // namespace nsctl
