// The scheduler's decisions.
#include "policy/turn_queue.h"

#include <gmock/gmock.h>

namespace nsctl::policy {
namespace {

using kube::Lane;
using testing::ElementsAre;
using Owners = std::vector<std::uint64_t>;

struct Claimed {
  std::uint64_t owner;
  Lane lane = Lane::kSmall;
  int began = 0;
};

std::vector<Turn> GrantAll(TurnQueue& queue, int workers = 1) {
  std::vector<Turn> turns;
  while (const std::optional<Turn> turn = queue.Grant(workers)) turns.push_back(*turn);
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
    TurnQueue queue(2);
    for (const Claimed& c : claims) queue.Claim(c.lane, TimePoint(Duration(c.began)), c.owner);
    EXPECT_EQ(OwnersOf(GrantAll(queue, 2)), granted) << claim;
  }
}

TEST(TurnQueue, OlderWorkIsNotKeptOutByThoseThatHaveAWorker) {
  TurnQueue queue(8);
  const Turn first = queue.Claim(Lane::kSmall, TimePoint(), 2);
  GrantAll(queue);
  queue.Claim(Lane::kSmall, TimePoint(), 2);
  queue.Claim(Lane::kSmall, TimePoint(), 1);
  EXPECT_FALSE(queue.Grant(1));
  queue.Release(first);
  EXPECT_THAT(OwnersOf(GrantAll(queue)), ElementsAre(1));
}

TEST(TurnQueue, ABacklogIsOlderWorkThatWaitsForAWorker) {
  TurnQueue queue(1);
  const TimePoint began(Duration(5));
  queue.Claim(Lane::kSmall, began, 1);
  queue.Claim(Lane::kSmall, began, 1);
  GrantAll(queue);
  EXPECT_FALSE(queue.HasBacklog(Lane::kSmall, began));
  const Turn other = queue.Claim(Lane::kSmall, began, 2);
  EXPECT_TRUE(queue.HasBacklog(Lane::kSmall, began));
  EXPECT_FALSE(queue.HasBacklog(Lane::kSmall, began - Duration(1)));
  EXPECT_FALSE(queue.HasBacklog(Lane::kBulk, began));
  EXPECT_THAT(queue.Upcoming(Lane::kSmall, 5), ElementsAre(1, 2));
  queue.Release(other);
  EXPECT_FALSE(queue.HasBacklog(Lane::kSmall, began));
}

}  // namespace
}  // namespace nsctl::policy
