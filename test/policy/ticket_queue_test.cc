// Whose write goes next.
#include "policy/ticket_queue.h"

#include <gmock/gmock.h>

namespace nsctl::policy {
namespace {

using testing::ElementsAre;
using Keys = std::vector<std::uint64_t>;

struct Claimed {
  std::uint64_t key;
  Lane lane = Lane::kSmall;
  int began = 0;
};

Ticket Add(TicketQueue& queue, Lane lane, TimePoint began, std::uint64_t key) {
  static std::uint64_t serial = 0;
  const Ticket ticket{began, key, ++serial, lane};
  queue.Add(ticket);
  return ticket;
}

std::vector<Ticket> GrantAll(TicketQueue& queue, WorkerLimits bounds) {
  std::vector<Ticket> writes;
  for (std::size_t lane = 0; lane < kube::kLanes; ++lane) {
    while (const Ticket* ticket = queue.Next(static_cast<Lane>(lane), bounds))
      queue.Start(writes.emplace_back(*ticket));
  }
  return writes;
}

Keys OwnersOf(const std::vector<Ticket>& writes) {
  Keys keys;
  for (const Ticket& ticket : writes) keys.push_back(ticket.key);
  return keys;
}

TEST(TicketQueue, GrantsWithTwoWorkersOfTwoTurnsEach) {
  const std::vector<std::tuple<const char*, std::vector<Claimed>, Keys>> cases = {
      {"workers bound namespaces", {{1}, {2}, {3}}, {1, 2}},
      {"a namespace's writes are bounded", {{1}, {1}, {1}, {2}}, {1, 1, 2}},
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
  for (const auto& [ticket, tickets, granted] : cases) {
    TicketQueue queue;
    for (const Claimed& c : tickets) Add(queue, c.lane, TimePoint(Duration(c.began)), c.key);
    EXPECT_EQ(OwnersOf(GrantAll(queue, {2, 2})), granted) << ticket;
  }
}

TEST(TicketQueue, OneNamespaceFillsOnlyTheLanesThatLeaveSlotsFree) {
  TicketQueue queue;
  for (const Lane lane : {Lane::kSmall, Lane::kBulk}) {
    for (int i = 0; i < 4; ++i) Add(queue, lane, TimePoint(), 1);
  }
  Add(queue, Lane::kSmall, TimePoint(), 2);
  EXPECT_EQ(queue.CountKeys(), 2);
  const auto writes = GrantAll(queue, {.workers = 2, .writes_each = 100, .quick_writes_each = 2});
  EXPECT_THAT(OwnersOf(writes), ElementsAre(1, 1, 2, 1, 1, 1, 1));
  queue.Remove(writes[2]);
  EXPECT_EQ(queue.CountKeys(), 1);
}

TEST(TicketQueue, OlderWorkIsNotKeptOutByThoseThatHaveAWorker) {
  TicketQueue queue;
  const WorkerLimits bounds{1, 8};
  const Ticket first = Add(queue, Lane::kSmall, TimePoint(), 2);
  GrantAll(queue, bounds);
  Add(queue, Lane::kSmall, TimePoint(), 2);
  Add(queue, Lane::kSmall, TimePoint(), 1);
  EXPECT_FALSE(queue.Next(Lane::kSmall, bounds));
  queue.Remove(first);
  EXPECT_THAT(OwnersOf(GrantAll(queue, bounds)), ElementsAre(1));
}

TEST(TicketQueue, ABacklogIsOlderWorkThatWaitsForAWorker) {
  TicketQueue queue;
  const WorkerLimits bounds{1, 1};
  const TimePoint began(Duration(5));
  Add(queue, Lane::kSmall, began, 1);
  Add(queue, Lane::kSmall, began, 1);
  GrantAll(queue, bounds);
  EXPECT_FALSE(queue.HasBacklog(Lane::kSmall, began, bounds));
  const Ticket other = Add(queue, Lane::kSmall, began, 2);
  EXPECT_TRUE(queue.HasBacklog(Lane::kSmall, began, bounds));
  EXPECT_FALSE(queue.HasBacklog(Lane::kSmall, began - Duration(1), bounds));
  EXPECT_FALSE(queue.HasBacklog(Lane::kBulk, began, bounds));
  EXPECT_THAT(queue.Upcoming(Lane::kSmall, 5), ElementsAre(1, 2));
  queue.Remove(other);
  EXPECT_FALSE(queue.HasBacklog(Lane::kSmall, began, bounds));
}

}  // namespace
}  // namespace nsctl::policy
