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

TEST_F(AuditTest, FreeingANameUnderAnotherSweeperBreaksRule8OnceThatHitsTheNextOwner) {
  DeleteShopAndHold();
  const Connection audited = std::exchange(connection, server.Connect({.name = "stock"}));
  Get(kShop);
  const Connection stock = std::exchange(connection, audited);
  Get("/apis");
  Finalize();
  Ok(server.CreateNamespace("shop"));

  connection = stock;
  Send(Method::kDelete, kShopConfigMaps);
  EXPECT_THAT(BrokenRules(), IsEmpty());
  AddConfigMaps(1);
  Send(Method::kDelete, kShopConfigMaps);
  EXPECT_THAT(BrokenRules(), ElementsAre(8));

  Get(kShop);
  AddConfigMaps(1);
  Send(Method::kDelete, kShopConfigMaps);
  EXPECT_THAT(BrokenRules(), ElementsAre(8)) << "it now knows whose objects these are";
}

TEST_F(AuditTest, DuringTheHoldAnythingButAPodThatRunsNothingBreaksRule9) {
  AddConfigMaps(1);
  Ok(server.Create("pods", "shop", "unscheduled"));
  for (const char* pod : {"running", "finished"})
    Ok(server.Create("pods", "shop", pod, R"({"spec":{"nodeName":"a"}})"));
  const std::string pods = std::string(kShop) + "/pods/";
  server.Call(Method::kPatch, pods + "finished/status", R"({"status":{"phase":"Failed"}})");
  Ok(server.DeleteNamespace("shop"));

  Send(Method::kDelete, pods + "unscheduled");
  Send(Method::kDelete, pods + "finished");
  EXPECT_THAT(BrokenRules(), IsEmpty());
  Send(Method::kDelete, pods + "running");
  EXPECT_THAT(BrokenRules(), ElementsAre(9));
  clock->RunFor(3s);
  Send(Method::kDelete, kShopConfigMaps);
  EXPECT_THAT(BrokenRules(), ElementsAre(9, 9));
}

TEST_F(AuditTest, WhatLandsAfterTheHoldIsNoOnesFaultAndMayBeDeletedByUid) {
  Ok(server.CreateSlowly("configmaps", "shop", "before", 6s));
  Ok(server.CreateSlowly("configmaps", "shop", "after", 20s));
  DeleteShopAndHold();
  clock->RunFor(2s);
  Get("/apis");
  Finalize();
  clock->RunFor(20s);
  EXPECT_EQ(server.CountLeakedObjects(), 2);

  Ok(server.CreateNamespace("shop"));
  const std::string late = std::string(kShopConfigMaps) + "/after";
  const std::string uid = test::StringAt(Get(late).Json(), "/metadata/uid");
  EXPECT_EQ(Send(Method::kDelete, late, R"({"preconditions":{"uid":")" + uid + R"("}})").status,
            200);
  EXPECT_THAT(BrokenRules(), IsEmpty());
  Send(Method::kDelete, std::string(kShopConfigMaps) + "/before");
  EXPECT_THAT(BrokenRules(), ElementsAre(4));
}

}  // namespace
}  // namespace nsctl::fake
