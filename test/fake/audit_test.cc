#include <boost/json.hpp>

#include "fake/rig.h"

namespace nsctl::fake {
namespace {

class AuditTest : public testing::Test, protected Rig {
 protected:
  AuditTest() : Rig({}, {.name = "controller", .audit_with_hold = 5s}) {}

  void DeleteShopAndHold() {
    Ok(server.DeleteNamespace("shop"));
    clock->RunFor(5s);
  }

  void Finalize(const char* metadata_left_out = "") {
    boost::json::value ns = Get(kShop).Json();
    ns.at("spec").as_object().clear();
    ns.at("metadata").as_object().erase(metadata_left_out);
    EXPECT_EQ(
        Send(Method::kPut, std::string(kShop) + "/finalize", boost::json::serialize(ns)).status,
        200);
  }

  std::vector<int> BrokenRules() const {
    std::vector<int> rules;
    for (const Violation& violation : server.violations()) rules.push_back(violation.rule);
    return rules;
  }
};

TEST_F(AuditTest, AProperDeletionBreaksNoRule) {
  AddConfigMaps(1);
  DeleteShopAndHold();
  Get("/apis");
  Send(Method::kDelete, kShopConfigMaps);
  Finalize();
  EXPECT_THAT(BrokenRules(), IsEmpty());
}

TEST_F(AuditTest, FinalizingDuringTheHoldBreaksRule1) {
  Ok(server.DeleteNamespace("shop"));
  Finalize();
  EXPECT_THAT(BrokenRules(), ElementsAre(1));
}

TEST_F(AuditTest, FinalizingOverContentBreaksRule1) {
  AddConfigMaps(1);
  DeleteShopAndHold();
  Get("/apis");
  Finalize();
  EXPECT_THAT(BrokenRules(), ElementsAre(1));
}

TEST_F(AuditTest, FinalizingOnOldDiscoveryBreaksRule2) {
  Get("/apis");
  DeleteShopAndHold();
  Finalize();
  EXPECT_THAT(BrokenRules(), ElementsAre(2));
}

TEST_F(AuditTest, DeletingInALiveNamespaceBreaksRule3OrOnAReusedNameRule4) {
  Send(Method::kDelete, kShopConfigMaps);
  DeleteShopAndHold();
  Get("/apis");
  Finalize();
  Ok(server.CreateNamespace("shop"));
  Send(Method::kDelete, kShopConfigMaps);
  EXPECT_THAT(BrokenRules(), ElementsAre(3, 4));
}

TEST_F(AuditTest, DeletingBesideAPodBreaksRule5) {
  Ok(server.Create("pods", "shop", "web"));
  DeleteShopAndHold();
  Send(Method::kDelete, kShopConfigMaps);
  EXPECT_THAT(BrokenRules(), ElementsAre(5));
}

TEST_F(AuditTest, DroppingLabelsBreaksRule6) {
  Ok(server.Patch("namespaces", "", "shop", R"({"metadata":{"labels":{"team":"a"}}})"));
  DeleteShopAndHold();
  Get("/apis");
  Finalize("labels");
  EXPECT_THAT(BrokenRules(), ElementsAre(6));
}

TEST_F(AuditTest, AnUnconditionalFinalizeBreaksRule6) {
  DeleteShopAndHold();
  Get("/apis");
  Finalize("resourceVersion");
  EXPECT_THAT(BrokenRules(), ElementsAre(6));
}

}  // namespace
}  // namespace nsctl::fake
