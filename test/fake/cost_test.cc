#include "fake/rig.h"

namespace nsctl::fake {
namespace {

TEST(Cost, AddsUpWireVerbResourceAndItems) {
  Rig rig({.cost = {.round_trip = 2ms,
                    .per_verb = {{Verb::kList, 10ms}},
                    .per_item_listed = 100ms,
                    .per_resource = {{"configmaps", 1s}}}});
  rig.AddConfigMaps(3);
  EXPECT_EQ(rig.TimeOf({{.target = kShopConfigMaps}}), 1312ms);
  EXPECT_EQ(rig.TimeOf({{.target = kShop}}), 2ms);
}

TEST(Cost, EachItemOfADeleteCollectionWaitsForEtcdTwice) {
  Rig rig({.cost = {.etcd_latency = 5ms}});
  rig.AddConfigMaps(10);
  EXPECT_EQ(rig.TimeOf({{.target = kShop}}), 5ms);
  EXPECT_EQ(rig.TimeOf({{.target = std::string(kShopConfigMaps) + "?resourceVersion=0"}}), 0ms);
  EXPECT_EQ(rig.TimeOf({{.method = Method::kDelete, .target = kShopConfigMaps}}), 105ms);
}

TEST(Cost, RequestsShareTheCores) {
  Rig rig({.cost = {.per_verb = {{Verb::kGet, 1s}}, .cores = 2}});
  EXPECT_EQ(rig.TimeOf(std::vector<Request>(5, {.target = kShop})), 3s);
  EXPECT_EQ(rig.server.ProcessorTime(), 5s);
}

TEST(Cost, AFullQueueOrALongWaitGetsAPlainText429) {
  Rig rig({.cost = {.per_verb = {{Verb::kGet, 1s}},
                    .seats = 1,
                    .queue_length = 2,
                    .max_queue_wait = 1500ms}});
  std::vector<int> codes;
  const auto replies = rig.SendAll(std::vector<Request>(4, {.target = kShop}));
  codes.reserve(replies.size());
  for (const test::Reply& reply : replies) codes.push_back(reply.status);
  EXPECT_THAT(codes, ElementsAre(429, 200, 429, 200));
  EXPECT_EQ(replies[0].head.retry_after, "1");
  EXPECT_THAT(replies[0].head.content_type, HasSubstr("text/plain"));
  EXPECT_EQ(rig.TimeOf({{.target = kShop}}), 1s);
}

TEST(Cost, ADeleteCollectionThatRunsOutOfTimeKeepsItsProgress) {
  Rig rig({.cost = {.per_item_deleted = 1s}});
  rig.AddConfigMaps(10);
  EXPECT_EQ(rig.Send(Method::kDelete, std::string(kShopConfigMaps) + "?timeout=3500ms").status,
            504);
  EXPECT_EQ(rig.server.CountObjects("configmaps"), 7);
}

TEST(Cost, BackToBackConsistentListsWaitForTheCache) {
  Rig rig({.cost = {.cache_catch_up_interval = 100ms}});
  EXPECT_EQ(rig.TimeOf({{.target = kShopConfigMaps}}), 0ms);
  Ok(rig.server.Create("secrets", "shop", "a"));
  EXPECT_EQ(rig.TimeOf({{.target = std::string(kShopConfigMaps) + "?resourceVersion=0"}}), 0ms);
  EXPECT_EQ(rig.TimeOf({{.target = kShopConfigMaps}}), 100ms);
}

}  // namespace
}  // namespace nsctl::fake
