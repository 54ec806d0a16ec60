// The small tables that safety rests on.
#include <gtest/gtest.h>

#include "base/callback.h"
#include "policy/collection_plan.h"
#include "policy/phase.h"
#include "policy/stall_memory.h"

namespace nsctl::policy {
namespace {

using namespace std::chrono_literals;

TEST(CollectionPlan, IsByUidWhereverTheNameMayBeReused) {
  using enum DeleteMethod;
  using kube::Lane;
  const kube::ResourceType plain;
  const kube::ResourceType aggregated{.aggregated = true};
  const CollectionFacts contested{.objects = 3, .page_size = 500, .name_may_be_reused = true};
  const auto last = [](CollectionFacts facts) { return facts.last_attempt = true, facts; };
  const std::vector<std::tuple<kube::ResourceType, CollectionFacts, DeleteMethod, Lane>> cases = {
      {plain, {.objects = 500, .page_size = 500}, kCollection, Lane::kSmall},
      {plain, {.objects = 501, .page_size = 500}, kPages, Lane::kBulk},
      {plain, {.objects = 501, .page_size = 500, .stalled = true}, kPages, Lane::kStalled},
      {plain, {.objects = 2, .page_size = 500, .reduced_page = 7}, kEach, Lane::kSmall},
      {plain, {.objects = 2, .page_size = 500, .lane = Lane::kRetry}, kCollection, Lane::kRetry},
      {plain, {.objects = 200, .page_size = 500, .reduced_page = 125}, kPages, Lane::kBulk},
      {plain, contested, kEach, Lane::kSmall},
      {plain, last(contested), kEach, Lane::kSmall},
      {plain, {.objects = 101, .page_size = 500, .name_may_be_reused = true}, kEach, Lane::kBulk},
      {aggregated, {.objects = 501, .page_size = 500}, kCollection, Lane::kSmall},
      {aggregated, contested, kEach, Lane::kSmall},
      {aggregated, last(contested), kCollection, Lane::kSmall},
      {{.can_list = false}, contested, kCollection, Lane::kSmall},
      {{.can_delete_collection = false}, {.page_size = 500}, kEach, Lane::kSmall}};
  for (std::size_t row = 0; row < cases.size(); ++row) {
    const auto& [type, facts, method, lane] = cases[row];
    EXPECT_EQ(PlanCollection(type, facts).method, method) << "row " << row;
    EXPECT_EQ(PlanCollection(type, facts).lane, lane) << "row " << row;
  }
}

TEST(CollectionPlan, SpreadsACollectionOverTheRoomThatThereIs) {
  using enum DeleteMethod;
  const WindowShare near{.now = 16, .most = 800, .qps = 50000};
  const auto with = [&](auto WindowShare::*field, auto value) {
    WindowShare room = near;
    room.*field = value;
    return room;
  };
  const WindowShare far{.now = 200, .most = 800, .qps = 50000, .round_trip = 100ms};
  const std::vector<std::tuple<const char*, int, WindowShare, DeleteMethod, int>> cases = {
      {"too few", 8, near, kCollection, 500},
      {"all fit the window", 12, near, kPages, 8},
      {"small", 100, near, kPages, 8},
      {"large", 2000, near, kPages, 32},
      {"huge", 1'000'000, near, kPages, 500},
      {"a full window", 60, with(&WindowShare::now, 0), kCollection, 500},
      {"a full window, and too long to steer by", 200, with(&WindowShare::now, 0), kPages, 64},
      {"a bound on parallel deletes", 2000, with(&WindowShare::most, 8), kPages, 250},
      {"one at a time", 400, with(&WindowShare::most, 1), kCollection, 500},
      {"a low rate", 2000, with(&WindowShare::qps, 20.0), kPages, 200},
      {"far, in a narrow window", 400, with(&WindowShare::round_trip, 100ms), kPages, 65},
      {"far, in a wide one", 400, far, kPages, 65}};
  for (const auto& [name, objects, room, method, page] : cases) {
    const CollectionPlan plan =
        PlanCollection({}, {.objects = objects, .page_size = 500, .share = room});
    EXPECT_EQ(plan.method, method) << name;
    EXPECT_EQ(plan.page_size, page) << name;
  }
}

TEST(CollectionPlan, IsOutdatedOnlyWhereGoingOnIsUnsafeOrMuchSlower) {
  const auto plan = [](std::int64_t objects, bool contested, bool stalled = false) {
    return PlanCollection({}, {.objects = objects,
                               .page_size = 500,
                               .name_may_be_reused = contested,
                               .stalled = stalled});
  };
  const std::vector<std::tuple<CollectionPlan, CollectionPlan, bool>> cases = {
      {plan(3, false), plan(3, false), false},
      {plan(3, false), plan(3, true), true},
      {OneByOne(plan(3, false)), plan(3, true), false},
      {plan(3, true), plan(3, false), false},
      {plan(101, true), plan(101, false), true},
      {plan(3, false), plan(3, false, true), true},
      {plan(3, false, true), plan(3, false), false}};
  for (std::size_t row = 0; row < cases.size(); ++row) {
    const auto& [begun, current, outdated] = cases[row];
    EXPECT_EQ(IsOutdated(begun, current), outdated) << "row " << row;
  }
  EXPECT_EQ(OneByOne(plan(3, false), 101).lane, kube::Lane::kBulk);
  EXPECT_EQ(SmallerPage(plan(2000, false)), 125);
  EXPECT_EQ(SmallerPage(plan(3, false)), 1);
}

TEST(CollectionStages, GoOneByOneOnlyAfterARefusalAndNeverOnOnceOutdated) {
  using enum CollectionStage;
  constexpr bool kCan = true;
  constexpr bool kReleases = true;
  const std::vector<std::tuple<CollectionStage, bool, bool, CollectionStage>> cases = {
      {kByCollection, kCan, !kReleases, kDone}, {kByCollection, kCan, kReleases, kReleasing},
      {kRefused, kCan, kReleases, kOneByOne},   {kRefused, !kCan, !kReleases, kDone},
      {kRefused, !kCan, kReleases, kReleasing}, {kOneByOne, kCan, !kReleases, kDone},
      {kOneByOne, kCan, kReleases, kReleasing}, {kReleasing, kCan, kReleases, kDone},
      {kOutdated, kCan, kReleases, kDone}};
  for (const auto& [stage, can_go_one_by_one, releases, next] : cases) {
    EXPECT_EQ(StageAfter(stage, can_go_one_by_one, releases), next) << static_cast<int>(stage);
  }
}

TEST(Phases, NoWayLeadsToAFinalizeButThroughAPass) {
  using enum Phase;
  for (const Phase from : {kQueued, kClearing, kLeftToStock, kReporting, kBlocked, kFinished}) {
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
