// Whose write goes next.
#include "kube/turn_queue.h"

#include <gmock/gmock.h>

namespace nsctl::kube {
namespace {

using testing::ElementsAre;
using Owners = std::vector<std::uint64_t>;

struct Claimed {
  std::uint64_t owner;
  Lane lane = Lane::kSmall;
  int began = 0;
};

Turn Claim(TurnQueue& queue, Lane lane, TimePoint began, std::uint64_t owner) {
  static std::uint64_t ticket = 0;
  const Turn turn{began, owner, ++ticket, lane};
  queue.Claim(turn);
  return turn;
}

std::vector<Turn> GrantAll(TurnQueue& queue, OwnerBounds bounds) {
  std::vector<Turn> turns;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    while (const Turn* turn = queue.Next(static_cast<Lane>(lane), bounds))
      queue.Take(turns.emplace_back(*turn));
  }
  return turns;
}

Owners OwnersOf(const std::vector<Turn>& turns) {
  Owners owners;
  for (const Turn& turn : turns) owners.push_back(turn.owner);
  return owners;
}

TEST(TurnQueue, GrantsWithTwoWorkersOfTwoTurnsEach) {
  const std::vector<std::tuple<const char*, std::vector<Claimed>, Owners>> cases = {
      {"workers bound namespaces", {{1}, {2}, {3}}, {1, 2}},
      {"a namespace's turns are bounded", {{1}, {1}, {1}, {2}}, {1, 1, 2}},
      {"also across lanes", {{1}, {1}, {1, Lane::kBulk}}, {1, 1}},
      {"older work goes first",
       {{1, Lane::kSmall, 9}, {2, Lane::kSmall, 9}, {3, Lane::kSmall, 1}},
       {3, 1}},
      {"huge namespaces take no small one's worker",
       {{1, Lane::kBulk}, {2, Lane::kBulk}, {3, Lane::kBulk}, {4}, {5}},
       {4, 5, 1}},
      {"every lane has a worker",
       {{1}, {2}, {3}, {4, Lane::kBulk}, {5, Lane::kStalled}, {6, Lane::kRetry}},
       {1, 2, 4, 5, 6}},
  };
  for (const auto& [claim, claims, granted] : cases) {
    TurnQueue queue;
    for (const Claimed& c : claims) Claim(queue, c.lane, TimePoint(Duration(c.began)), c.owner);
    EXPECT_EQ(OwnersOf(GrantAll(queue, {2, 2})), granted) << claim;
  }
}

TEST(TurnQueue, OneNamespaceFillsOnlyTheLanesThatLeaveSlotsFree) {
  TurnQueue queue;
  for (const Lane lane : {Lane::kSmall, Lane::kBulk}) {
    for (int i = 0; i < 4; ++i) Claim(queue, lane, TimePoint(), 1);
  }
  Claim(queue, Lane::kSmall, TimePoint(), 2);
  EXPECT_EQ(queue.CountOwners(), 2);
  const auto turns = GrantAll(queue, {.workers = 2, .turns_each = 100, .quick_turns_each = 2});
  EXPECT_THAT(OwnersOf(turns), ElementsAre(1, 1, 2, 1, 1, 1, 1));
  queue.Release(turns[2]);
  EXPECT_EQ(queue.CountOwners(), 1);
}

TEST(TurnQueue, OlderWorkIsNotKeptOutByThoseThatHaveAWorker) {
  TurnQueue queue;
  const OwnerBounds bounds{1, 8};
  const Turn first = Claim(queue, Lane::kSmall, TimePoint(), 2);
  GrantAll(queue, bounds);
  Claim(queue, Lane::kSmall, TimePoint(), 2);
  Claim(queue, Lane::kSmall, TimePoint(), 1);
  EXPECT_FALSE(queue.Next(Lane::kSmall, bounds));
  queue.Release(first);
  EXPECT_THAT(OwnersOf(GrantAll(queue, bounds)), ElementsAre(1));
}

TEST(TurnQueue, ABacklogIsOlderWorkThatWaitsForAWorker) {
  TurnQueue queue;
  const OwnerBounds bounds{1, 1};
  const TimePoint began(Duration(5));
  Claim(queue, Lane::kSmall, began, 1);
  Claim(queue, Lane::kSmall, began, 1);
  GrantAll(queue, bounds);
  EXPECT_FALSE(queue.HasBacklog(Lane::kSmall, began, bounds));
  const Turn other = Claim(queue, Lane::kSmall, began, 2);
  EXPECT_TRUE(queue.HasBacklog(Lane::kSmall, began, bounds));
  EXPECT_FALSE(queue.HasBacklog(Lane::kSmall, began - Duration(1), bounds));
  EXPECT_FALSE(queue.HasBacklog(Lane::kBulk, began, bounds));
  EXPECT_THAT(queue.Upcoming(Lane::kSmall, 5), ElementsAre(1, 2));
  queue.Release(other);
  EXPECT_FALSE(queue.HasBacklog(Lane::kSmall, began, bounds));
}

}  // namespace
}  // namespace nsctl::kube
