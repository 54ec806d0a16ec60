// Blocked namespaces: what they say, what they cost, and when they wake.
#include "core/scenario.h"

namespace nsctl {
namespace {

using Waiting = Scenario;

TEST_F(Waiting, CostsAlmostNothingAndEndsAtOnce) {
  for (int i = 0; i < 300; ++i) {
    ASSERT_OK(server_.InstallCrd(
        {"example.com", "kind" + std::to_string(i) + "s", "Kind" + std::to_string(i)}));
  }
  Start();
  for (int i = 0; i < 50; ++i) DeleteHolding("held-" + std::to_string(i), "configmaps", kHeld);
  clock_->RunFor(4min);
  const std::int64_t before = Requests();
  clock_->RunFor(30min);
  EXPECT_LE((Requests() - before) / 30, 5);
  EXPECT_EQ(Requests(Verb::kUpdate, "namespaces/status"), 50);
  for (int i = 0; i < 50; ++i)
    ASSERT_OK(server_.Patch("configmaps", "held-" + std::to_string(i), "thing", kReleased));
  EXPECT_TRUE(AllGoWithin(500ms));
}

TEST_F(Waiting, SharesAPollWhereWatchingIsForbidden) {
  server_.SetFaults({.refusals = {{.verb = Verb::kWatch, .resource = "configmaps", .code = 403}}});
  config_.backoff = {.base = 1s, .max = 10h};
  Start();
  for (int i = 0; i < 50; ++i) DeleteHolding("held-" + std::to_string(i), "configmaps", kHeld);
  clock_->RunFor(5min);
  EXPECT_EQ(Requests(Verb::kWatch, "configmaps"), 1);
  clock_->RunFor(10min);
  const std::int64_t before = Requests(Verb::kList, "configmaps");
  clock_->RunFor(1min);
  EXPECT_LE(Requests(Verb::kList, "configmaps") - before, 30);
  ASSERT_OK(server_.Patch("configmaps", "held-7", "thing", kReleased));
  clock_->RunFor(3500ms);
  EXPECT_FALSE(server_.HasNamespace("held-7"));
  EXPECT_EQ(server_.CountTerminatingNamespaces(), 49);
}

TEST_F(Waiting, PollsAtOnceWhenAWatchIsRefusedHoweverLongTheBackoff) {
  server_.SetFaults({.refusals = {{.verb = Verb::kWatch, .resource = "configmaps", .code = 403}}});
  config_.backoff = {.base = 1h, .max = 1h};
  Start();
  DeleteHolding("held", "configmaps", kHeld);
  clock_->RunFor(1min);
  ASSERT_EQ(Requests(Verb::kWatch, "configmaps"), 1);
  ASSERT_OK(server_.Patch("configmaps", "held", "thing", kReleased));
  clock_->RunFor(3500ms);
  EXPECT_FALSE(server_.HasNamespace("held"));
}

TEST_F(Waiting, APollThatAsksEachNamespaceRunsLessOften) {
  const std::string gadgets = "gadgets.ext.example.com";
  ASSERT_OK(server_.InstallAggregatedApi({"ext.example.com", "gadgets", "Gadget"}));
  config_.backoff = {.base = 1h, .max = 1h};
  Start();
  for (int i = 0; i < 20; ++i) DeleteHolding("held-" + std::to_string(i), gadgets, kHeld);
  clock_->RunFor(10s);
  const std::int64_t before = Requests(Verb::kList, gadgets);
  clock_->RunFor(200s);
  EXPECT_THAT(Requests(Verb::kList, gadgets) - before,
              testing::AllOf(testing::Ge(160), testing::Le(200)));
}

TEST_F(Waiting, BacksOffWhenToldNotToWatch) {
  config_.sweep.watch_blockers = false;
  config_.backoff.max = 20s;
  Start();
  DeleteHolding("shop", "configmaps", kHeld);
  clock_->RunFor(5min);
  EXPECT_EQ(Requests(Verb::kWatch, "configmaps"), 0);
  EXPECT_THAT(events_.blocked.back().retry_in, testing::AllOf(testing::Ge(10s), testing::Le(20s)));
  ASSERT_OK(server_.Patch("configmaps", "shop", "thing", kReleased));
  EXPECT_TRUE(AllGoWithin(21s));
}

TEST_F(Waiting, ConditionsAreSortedAndFollowWhatRemains) {
  ASSERT_OK(server_.CreateNamespace("shop"));
  ASSERT_OK(
      server_.Create("secrets", "shop", "a", R"({"metadata":{"finalizers":["z.io/z","a.io/a"]}})"));
  for (const char* name : {"b", "c"}) {
    ASSERT_OK(
        server_.Create("configmaps", "shop", name, R"({"metadata":{"finalizers":["z.io/z"]}})"));
  }
  ASSERT_OK(server_.DeleteNamespace("shop"));
  Start();
  clock_->RunFor(1min);
  EXPECT_EQ(ConditionOf("shop", "NamespaceContentRemaining"),
            "True SomeResourcesRemain: Some resources are remaining: configmaps. has 2 resource "
            "instances, secrets. has 1 resource instances");
  EXPECT_EQ(ConditionOf("shop", "NamespaceFinalizersRemaining"),
            "True SomeFinalizersRemain: Some content in the namespace has finalizers remaining: "
            "a.io/a in 1 resource instances, z.io/z in 3 resource instances");
  const auto since = NamespaceJson("shop").at_pointer("/status/conditions/3/lastTransitionTime");

  ASSERT_OK(server_.Patch("configmaps", "shop", "b", kReleased));
  clock_->RunFor(2s);
  EXPECT_THAT(ConditionOf("shop", "NamespaceContentRemaining"), HasSubstr("configmaps. has 1"));
  EXPECT_EQ(NamespaceJson("shop").at_pointer("/status/conditions/3/lastTransitionTime"), since);
}

TEST_F(Waiting, AnotherControllersConditionsKeepTheirPlaceAndWording) {
  DeleteHolding("shop", "configmaps", kHeld);
  const auto write = [&](const char* pointer, const boost::json::value& value) {
    boost::json::value shop = NamespaceJson("shop");
    if (value.is_array()) shop.at("status").as_object()["conditions"] = nullptr;
    boost::system::error_code error;
    *shop.find_pointer(pointer, error) = value;
    ASSERT_EQ(server_.Call(Method::kPut, "/api/v1/namespaces/shop/status", serialize(shop)).status,
              200);
  };
  write("/status/conditions", boost::json::parse(R"([{"type":"Foreign","status":"True"}])"));
  Start();
  clock_->RunFor(1min);
  EXPECT_EQ(NamespaceJson("shop").at_pointer("/status/conditions/0/type"), "Foreign");
  EXPECT_EQ(NamespaceJson("shop").at_pointer("/status/conditions").as_array().size(), 6);
  write("/status/conditions/4/message", "in other words");
  clock_->RunFor(1h);
  EXPECT_EQ(Requests(Verb::kUpdate, "namespaces/status"), 1);
}

TEST_F(Waiting, ADeadApiBlocksOnlyTheFinalizeAndItsRemovalFreesEveryone) {
  ASSERT_OK(server_.InstallAggregatedApi({"ext.example.com", "gadgets", "Gadget"}));
  ASSERT_OK(server_.SetAggregatedApiUp("ext.example.com", false));
  Start();
  DeleteBurst(5);
  clock_->RunFor(20min);
  EXPECT_EQ(server_.CountTerminatingNamespaces(), 5);
  EXPECT_EQ(server_.CountObjects({}, "e2e-0"), 0);
  EXPECT_EQ(ConditionOf("e2e-0", "NamespaceDeletionDiscoveryFailure"),
            "True DiscoveryFailed: Discovery failed for some groups, 1 failing: unable to retrieve "
            "the complete list of server APIs: ext.example.com/v1: stale GroupVersion discovery: "
            "ext.example.com/v1");
  EXPECT_THAT(events_.warnings, ElementsAre(HasSubstr("ext.example.com/v1")));
  ASSERT_OK(server_.Delete("apiservices.apiregistration.k8s.io", "", "v1.ext.example.com"));
  EXPECT_TRUE(AllGoWithin(5s));
}

TEST_F(Waiting, ContentIsCleanedWhenADiscoveryOutageLeavesADeadApi) {
  ASSERT_OK(server_.InstallAggregatedApi({"ext.example.com", "gadgets", "Gadget"}));
  ASSERT_OK(server_.SetAggregatedApiUp("ext.example.com", false));
  server_.SetFaults({.refusals = {{.resource = "discovery", .code = 500}}});
  Start();
  DeleteBurst(1);
  clock_->RunFor(10s);
  server_.SetFaults({});
  clock_->RunFor(30s);
  EXPECT_EQ(server_.CountObjects({}, "e2e-0"), 0);
}

TEST_F(Waiting, ANewNamespaceOfTheSameNameIsNotTakenForOrphans) {
  Start();
  DeleteBurst(2);
  ASSERT_TRUE(AllGoWithin(7s));
  ASSERT_OK(server_.CreateE2eNamespace("e2e-0"));
  const std::int64_t reads = Requests(Verb::kList, "secrets");
  clock_->RunFor(5min);
  EXPECT_EQ(Requests(Verb::kList, "secrets"), reads + 1);
  EXPECT_THAT(events_.orphans, IsEmpty());
}

}  // namespace
}  // namespace nsctl
