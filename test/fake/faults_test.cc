#include "fake/rig.h"

namespace nsctl::fake {
namespace {

TEST(Faults, EachKindReachesTheClientAsItShould) {
  const auto reply_under = [](FaultConfig faults) {
    return Rig({.faults = std::move(faults)}).Get(kShop);
  };
  EXPECT_GE(reply_under({.server_error = 1}).status, 500);
  EXPECT_EQ(reply_under({.throttle = 1}).status, 429);
  EXPECT_TRUE(absl::IsDeadlineExceeded(reply_under({.timeout = 1}).error));
  EXPECT_TRUE(absl::IsUnavailable(reply_under({.reset = 1}).error));
  const test::Reply cut = reply_under({.cut_body = 1});
  EXPECT_TRUE(absl::IsUnavailable(cut.error));
  EXPECT_EQ(cut.head.status, 200);
}

TEST(Faults, SomeFailedWritesTakeEffect) {
  Rig rig({.faults = {.reset = 1}});
  rig.AddConfigMaps(40);
  for (int i = 0; i < 40; ++i)
    rig.Send(Method::kDelete, std::string(kShopConfigMaps) + "/c" + std::to_string(i));
  EXPECT_THAT(rig.server.CountObjects("configmaps"),
              testing::AllOf(testing::Gt(0), testing::Lt(40)));
}

TEST(Faults, ARefusalMatchesAndLapses) {
  Rig rig(
      {.faults = {.refusals = {
                      {.verb = Verb::kList, .resource = "configmaps", .code = 405, .times = 1}}}});
  EXPECT_EQ(rig.Get("/api/v1/secrets").status, 200);
  EXPECT_EQ(rig.Get(kShopConfigMaps).status, 405);
  EXPECT_EQ(rig.Get(kShopConfigMaps).status, 200);
}

TEST(Faults, AWebhookStopsADeleteCollectionAtItsObject) {
  Rig rig({.faults = {
               .webhooks = {{.resource = "configmaps", .name = "c1", .message = "not that one"}}}});
  rig.AddConfigMaps(3);
  EXPECT_THAT(rig.Send(Method::kDelete, kShopConfigMaps).body, HasSubstr("not that one"));
  EXPECT_EQ(rig.server.CountObjects("configmaps"), 2);
}

TEST(Faults, AdmissionLagLetsALateObjectIn) {
  Rig rig({.faults = {.admission_lag = 2s}});
  Ok(rig.server.DeleteNamespace("shop"));
  rig.clock->RunFor(1s);
  Ok(rig.server.Create("configmaps", "shop", "late"));
  rig.clock->RunFor(1s);
  EXPECT_TRUE(absl::IsPermissionDenied(rig.server.Create("configmaps", "shop", "later")));
}

TEST(Faults, CacheLagHidesANewObjectOnlyFromCachedLists) {
  Rig rig({.faults = {.cache_lag = 2s}});
  const std::string cached = std::string(kShopConfigMaps) + "?resourceVersion=0";
  rig.AddConfigMaps(1);
  EXPECT_THAT(rig.Get(cached).body, Not(HasSubstr(R"("name":"c0")")));
  EXPECT_THAT(rig.Get(kShopConfigMaps).body, HasSubstr(R"("name":"c0")"));
  rig.clock->RunFor(2s);
  EXPECT_THAT(rig.Get(cached).body, HasSubstr(R"("name":"c0")"));
}

TEST(Faults, ACrdIsServedBeforeLaggingDiscoveryListsIt) {
  Rig rig({.faults = {.discovery_lag = 2s}});
  Ok(rig.server.InstallCrd({"example.com", "widgets", "Widget"}));
  Ok(rig.server.Create("widgets.example.com", "shop", "a"));
  EXPECT_THAT(rig.Get("/apis").body, Not(HasSubstr("example.com")));
  rig.clock->RunFor(2s);
  EXPECT_THAT(rig.Get("/apis").body, HasSubstr("example.com"));
}

TEST(Faults, SkewShiftsTimestamps) {
  EXPECT_THAT(Rig({.faults = {.clock_skew = -1h}}).Get(kShop).body,
              HasSubstr("2025-12-31T23:00:00Z"));
}

TEST(Faults, AnAggregatedApiKeepsItsObjectsWhileDown) {
  Rig rig;
  const std::string gadgets = "/apis/example.com/v1/namespaces/shop/gadgets";
  Ok(rig.server.InstallAggregatedApi(
      {.group = "example.com", .plural = "gadgets", .kind = "Gadget", .delete_collection = false}));
  Ok(rig.server.Create("gadgets.example.com", "shop", "a"));
  Ok(rig.server.SetAggregatedApiUp("example.com", false));
  EXPECT_EQ(rig.Get(gadgets + "/a").status, 503);
  Ok(rig.server.SetAggregatedApiUp("example.com", true));
  EXPECT_EQ(rig.Get(gadgets + "/a").status, 200);
  EXPECT_EQ(rig.Send(Method::kDelete, gadgets).status, 405);
}

TEST(Faults, ARestartBreaksWatchesRefusesRequestsAndExpiresTokens) {
  Rig rig;
  rig.AddConfigMaps(2);
  const std::string paged = std::string(kShopConfigMaps) + "?limit=1&continue=";
  const std::string token = test::StringAt(rig.Get(paged).Json(), "/metadata/continue");
  OpenWatch watch(rig.connection, "/api/v1/pods?watch=1");
  rig.clock->RunFor(1s);
  rig.server.Restart(5s);
  EXPECT_TRUE(absl::IsUnavailable(rig.Get(kShop).error));
  rig.clock->RunFor(5s);
  EXPECT_EQ(watch.end, absl::StatusCode::kUnavailable);
  const test::Reply expired = rig.Get(paged + token);
  EXPECT_EQ(expired.status, 410);
  EXPECT_THAT(rig.Get(paged + test::StringAt(expired.Json(), "/metadata/continue")).body,
              HasSubstr(R"("name":"c1")"));
}

TEST(Faults, ASilentWatchSendsNothingNotEvenItsEnd) {
  Rig rig({.faults = {.watch_silence = 1}});
  OpenWatch watch(rig.connection, "/api/v1/namespaces?watch=1&timeoutSeconds=5");
  rig.clock->RunFor(5min);
  EXPECT_EQ(watch.body, "");
  EXPECT_EQ(watch.end, absl::StatusCode::kDeadlineExceeded);
}

TEST(Faults, ABrokenWatchEndsInMidEvent) {
  Rig rig({.faults = {.watch_break = 1}});
  OpenWatch watch(rig.connection, "/api/v1/namespaces?watch=1");
  rig.clock->RunFor(1s);
  EXPECT_THAT(watch.body, Not(HasSubstr("\n")));
  EXPECT_EQ(watch.end, absl::StatusCode::kUnavailable);
}

}  // namespace
}  // namespace nsctl::fake
