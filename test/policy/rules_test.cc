// The small tables that safety rests on.
#include <gtest/gtest.h>

#include "base/callback.h"
#include "policy/delete_method.h"
#include "policy/phase.h"
#include "policy/stall_memory.h"

namespace nsctl::policy {
namespace {

using namespace std::chrono_literals;

TEST(DeleteMethod, IsByUidWhereverTheNameMayChangeHands) {
  using enum DeleteMethod;
  using kube::Lane;
  const kube::ResourceType plain;
  const kube::ResourceType aggregated{.aggregated = true};
  const CollectionFacts contested{.objects = 3, .page_size = 500, .name_may_change_hands = true};
  const auto last = [](CollectionFacts facts) { return facts.last_attempt = true, facts; };
  const std::vector<std::tuple<kube::ResourceType, CollectionFacts, DeleteMethod, Lane>> cases = {
      {plain, {.objects = 500, .page_size = 500}, kCollection, Lane::kSmall},
      {plain, {.objects = 501, .page_size = 500}, kPages, Lane::kBulk},
      {plain, {.objects = 501, .page_size = 500, .stalled = true}, kPages, Lane::kStalled},
      {plain, {.objects = 2, .page_size = 1, .pages_too_slow = true}, kEach, Lane::kSmall},
      {plain, {.objects = 2, .page_size = 500, .lane = Lane::kRetry}, kCollection, Lane::kRetry},
      {plain, contested, kEach, Lane::kSmall},
      {plain, last(contested), kEach, Lane::kSmall},
      {plain,
       {.objects = 101, .page_size = 500, .name_may_change_hands = true},
       kEach,
       Lane::kBulk},
      {aggregated, {.objects = 501, .page_size = 500}, kCollection, Lane::kSmall},
      {aggregated, contested, kEach, Lane::kSmall},
      {aggregated, last(contested), kCollection, Lane::kSmall},
      {{.can_list = false}, contested, kCollection, Lane::kSmall},
      {{.can_delete_collection = false}, {.page_size = 500}, kEach, Lane::kSmall}};
  for (std::size_t row = 0; row < cases.size(); ++row) {
    const auto& [type, facts, method, lane] = cases[row];
    EXPECT_EQ(ChooseMethod(type, facts), method) << "row " << row;
    EXPECT_EQ(ChooseLane(method, facts), lane) << "row " << row;
  }
}

TEST(Phases, NoWayLeadsToAFinalizeButThroughAPass) {
  using enum Phase;
  for (const Phase from : {kQueued, kClearing, kReporting, kBlocked, kFinished}) {
    EXPECT_FALSE(MayFollow(from, kEmpty));
    EXPECT_FALSE(MayFollow(from, kFinalizing));
  }
  EXPECT_FALSE(MayFollow(kSweeping, kFinalizing));
  EXPECT_TRUE(MayFollow(kSweeping, kEmpty) && MayFollow(kEmpty, kFinalizing));
}

TEST(StallMemory, SpreadsOnlyWithASecondNamespaceAndEnds) {
  StallMemory stalls(40s);
  const TimePoint now;
  stalls.Record("pods", "a", 9s, now);
  EXPECT_FALSE(stalls.StalledLately("pods", "a", now));
  stalls.Record("pods", "a", 10s, now);
  EXPECT_TRUE(stalls.StalledLately("pods", "a", now));
  EXPECT_FALSE(stalls.StalledLately("pods", "c", now));
  stalls.Record("pods", "b", 10s, now);
  EXPECT_TRUE(stalls.StalledLately("pods", "c", now));
  EXPECT_FALSE(stalls.StalledLately("secrets", "a", now));
  EXPECT_FALSE(stalls.StalledLately("pods", "c", now + 5min));
}

TEST(CallbackDeathTest, OnlyDoneMayDestroyItsOwner) {
  std::unique_ptr<Done<>> done = std::make_unique<Done<>>([&done] { done.reset(); });
  (*done)();
  EXPECT_EQ(done, nullptr);
  std::unique_ptr<Notify<>> notify = std::make_unique<Notify<>>([&notify] { notify.reset(); });
  EXPECT_DEATH((*notify)(), "broken invariant");
}

}  // namespace
}  // namespace nsctl::policy
