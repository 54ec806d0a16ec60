// Namespaces whose label vouches that nothing needs them once they are deleted.
#include "core/scenario.h"

namespace nsctl {
namespace {

constexpr const char* kLabelled = R"({"metadata":{"labels":{"nsctl/disposable":"true"}}})";

// Its pods ignore SIGTERM.
class Disposable : public Scenario {
 protected:
  Disposable() : Scenario({.pod_shutdown = 1h, .cost = {.round_trip = 2ms}}) {
    config_.guard_reused_names = true;
    AddManagersObjects();
    RaiseFence();
  }

  void CreateApp(const std::string& ns, std::string_view patch = kLabelled) {
    ASSERT_OK(server_.CreateE2eNamespace(ns));
    ASSERT_OK(server_.Patch("namespaces", "", ns, patch));
    for (const char* pod : {"a", "b", "c"})
      ASSERT_OK(server_.Create("pods", ns, pod, R"({"spec":{"nodeName":"node"}})"));
  }

  void ExpectTheUsualHoldAndGracePeriod(const std::string& ns) {
    ASSERT_OK(server_.DeleteNamespace(ns));
    clock_->RunFor(config_.hold + 29s);
    EXPECT_EQ(server_.CountObjects("pods", ns), 3);
    EXPECT_EQ(server_.CountObjects("secrets", ns), 1);
    EXPECT_TRUE(AllGoWithin(2s));
  }
};

TEST_F(Disposable, IsClearedDuringTheHoldAndGoesAtItsEnd) {
  CreateApp("preview");
  Start();
  ASSERT_OK(server_.DeleteNamespace("preview"));
  clock_->RunFor(900ms);
  EXPECT_EQ(server_.CountObjects("pods", "preview"), 3);
  EXPECT_EQ(server_.CountObjects("secrets", "preview"), 1);
  clock_->RunFor(4s);
  EXPECT_EQ(server_.CountObjects({}, "preview"), 0);
  EXPECT_TRUE(server_.HasNamespace("preview"));
  EXPECT_TRUE(AllGoWithin(300ms));
}

TEST_F(Disposable, ChangesNothingForANamespaceInTheSameSweep) {
  CreateApp("preview");
  CreateApp("shop", R"({"metadata":{"labels":{"nsctl/disposable":"false"}}})");
  Start();
  ASSERT_OK(server_.DeleteNamespace("preview"));
  ExpectTheUsualHoldAndGracePeriod("shop");
}

TEST_F(Disposable, CanBeTurnedOff) {
  config_.disposable_selector = "";
  CreateApp("preview");
  Start();
  ExpectTheUsualHoldAndGracePeriod("preview");
}

TEST_F(Disposable, ASelectorThatMatchesAnUnlabelledNamespaceIsRefused) {
  for (const char* selector : {" ", "!keep", "keep!=true"}) {
    config_.disposable_selector = selector;
    EXPECT_THAT(Validate(config_).ToString(), HasSubstr("disposable_selector")) << selector;
  }
}

TEST_F(Disposable, ShortensAGracePeriodThatHasBegun) {
  CreateApp("preview");
  ASSERT_EQ(server_.Call(Method::kDelete, "/api/v1/namespaces/preview/pods").status, 200);
  Start();
  ASSERT_OK(server_.DeleteNamespace("preview"));
  EXPECT_TRUE(AllGoWithin(config_.hold + 300ms));
}

TEST_F(Disposable, AnOperatorKeepsItsHold) {
  CreateApp("preview");
  ASSERT_OK(server_.Create("configmaps", "preview", "database", kHeld));
  const std::int64_t before = server_.CountObjects({}, "preview");
  Start();
  ASSERT_OK(server_.DeleteNamespace("preview"));
  clock_->RunFor(4900ms);
  EXPECT_EQ(server_.CountObjects({}, "preview"), before);
  clock_->RunFor(2s);
  EXPECT_EQ(server_.CountObjects({}, "preview"), 1);
}

TEST_F(Disposable, TakingTheLabelOffStopsTheClearing) {
  CreateApp("preview");
  Start();
  ASSERT_OK(server_.DeleteNamespace("preview"));
  clock_->RunFor(500ms);
  ASSERT_OK(server_.Patch("namespaces", "", "preview",
                          R"({"metadata":{"labels":{"nsctl/disposable":null}}})"));
  clock_->RunFor(4400ms);
  EXPECT_EQ(server_.CountObjects("secrets", "preview"), 1);
  EXPECT_TRUE(AllGoWithin(1s));
}

}  // namespace
}  // namespace nsctl
