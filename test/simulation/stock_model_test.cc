// The traits of the stock controller that rule 8 rests on, as the model shows them.
#include "stock/stock_model.h"

#include <gmock/gmock.h>

#include <boost/json/parse.hpp>

#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"

namespace nsctl::simulation {
namespace {

using namespace std::chrono_literals;

class ModelOfStock : public testing::Test {
 protected:
  ModelOfStock() { clock_->RunFor(1s); }

  static void Ok(const absl::Status& status) { EXPECT_EQ(status, absl::OkStatus()); }

  void CreateShop(std::string_view config_map = "{}") {
    Ok(server_.CreateNamespace("shop"));
    Ok(server_.Create("configmaps", "shop", "c", config_map));
  }
  void FinalizeShop() {
    server_.Call(Method::kPut, "/api/v1/namespaces/shop/finalize",
                 R"({"metadata":{"name":"shop"}})");
    EXPECT_FALSE(server_.HasNamespace("shop"));
  }
  std::string ShopField(std::string_view pointer) const {
    return bench::StringAt(boost::json::parse(server_.Get("namespaces", "", "shop").value()),
                           pointer);
  }
  std::int64_t Count(fake::Verb verb, const std::string& resource) const {
    return server_.CountRequests({.verb = verb, .resource = resource});
  }
  bool ShopGoesWithin(Duration limit) {
    return clock_->RunUntil([&] { return !server_.HasNamespace("shop"); }, limit);
  }

  std::shared_ptr<fake::VirtualClock> clock_ = std::make_shared<fake::VirtualClock>();
  fake::ApiServer server_{clock_,
                          {.builtin_resources = {"configmaps"}, .cost = {.round_trip = 10ms}}};
  bench::StockModel stock_{server_.Connect({.name = "stock"}), {}};
};

TEST_F(ModelOfStock, APassEmptiesTheNamesNextOwnerButDoesNotFinalizeIt) {
  CreateShop();
  Ok(server_.DeleteNamespace("shop"));
  ASSERT_TRUE(clock_->RunUntil([&] { return Count(fake::Verb::kList, "pods") > 0; }));
  FinalizeShop();
  Ok(server_.CreateNamespace("shop"));
  clock_->RunFor(1min);
  EXPECT_EQ(server_.CountObjects("configmaps"), 0);
  EXPECT_EQ(ShopField("/spec/finalizers/0"), "kubernetes");
}

TEST_F(ModelOfStock, TheNextOwnerIsLeftAloneWhileLiveAndInheritsTheDeadline) {
  Ok(server_.CreateNamespace("shop"));
  Ok(server_.DeleteNamespace("shop"));
  FinalizeShop();
  CreateShop();
  clock_->RunFor(6s);
  EXPECT_EQ(Count(fake::Verb::kGet, "namespaces"), 1);
  EXPECT_EQ(server_.CountObjects("configmaps"), 1);

  Ok(server_.DeleteNamespace("shop"));
  clock_->RunFor(3s);
  FinalizeShop();
  Ok(server_.CreateNamespace("shop"));
  Ok(server_.DeleteNamespace("shop"));
  EXPECT_TRUE(ShopGoesWithin(3s));
}

TEST_F(ModelOfStock, WritesConditionsOnlyWhenTheyDiffer) {
  CreateShop(R"({"metadata":{"finalizers":["example.com/hold"]}})");
  Ok(server_.DeleteNamespace("shop"));
  clock_->RunFor(1min);
  EXPECT_GT(Count(fake::Verb::kDeleteCollection, "configmaps"), 5);
  EXPECT_EQ(Count(fake::Verb::kUpdate, "namespaces/status"), 1);
  EXPECT_EQ(ShopField("/status/conditions/3/message"),
            "Some resources are remaining: configmaps. has 1 resource instances");
  EXPECT_EQ(ShopField("/status/conditions/4/message"),
            "Some content in the namespace has finalizers remaining: example.com/hold in 1 "
            "resource instances");
}

TEST_F(ModelOfStock, ADeadApiLetsItDeleteContentButNotFinalize) {
  Ok(server_.InstallAggregatedApi({"metrics.k8s.io", "pods", "PodMetrics"}));
  Ok(server_.SetAggregatedApiUp("metrics.k8s.io", false));
  CreateShop();
  Ok(server_.DeleteNamespace("shop"));
  EXPECT_FALSE(ShopGoesWithin(1min));
  EXPECT_EQ(server_.CountObjects("configmaps"), 0);
  EXPECT_EQ(ShopField("/status/conditions/0/message"),
            "Discovery failed for some groups, 1 failing: unable to retrieve the complete list of "
            "server APIs: metrics.k8s.io/v1: stale GroupVersion discovery: metrics.k8s.io/v1");
  // 5 ms doubles past a minute in 14 steps.
  EXPECT_THAT(Count(fake::Verb::kGet, "namespaces"),
              testing::AllOf(testing::Ge(13), testing::Le(16)));
}

TEST_F(ModelOfStock, LeavesOtherFinalizersAndOutlastsFaults) {
  Ok(server_.InstallAggregatedApi({"example.com", "gadgets", "Gadget", "v1", false}));
  Ok(server_.Create("namespaces", "", "shop", R"({"spec":{"finalizers":["example.com/keeper"]}})"));
  Ok(server_.Create("gadgets.example.com", "shop", "g"));
  server_.SetFaults(
      {.server_error = 0.2, .throttle = 0.2, .reset = 0.2, .cut_body = 0.2, .watch_break = 0.5});
  Ok(server_.DeleteNamespace("shop"));
  clock_->RunFor(1min);
  server_.SetFaults({});
  clock_->RunFor(2min);
  EXPECT_EQ(server_.CountObjects({}, "shop"), 0);
  EXPECT_EQ(ShopField("/spec/finalizers/0"), "example.com/keeper");
  EXPECT_EQ(ShopField("/spec/finalizers/1"), "");
}

}  // namespace
}  // namespace nsctl::simulation
