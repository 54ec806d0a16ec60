// Races that only one seed in tens of thousands meets, each brought about on purpose.
#include <gmock/gmock.h>

#include "nsctl/controller.h"
#include "simulation/world.h"

namespace nsctl::simulation {
namespace {

using namespace std::chrono_literals;

struct Stage : Observer {
  explicit Stage(ControllerConfig config) {
    config.random_seed = 1;
    controller =
        Controller::Start(server.Connect({.audit_with_hold = config.hold}), config, this).value();
    clock->RunFor(1s);
  }
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() override {
    controller.reset();
    clock->RunFor(1min);
    for (const fake::Violation& violation : server.violations()) ADD_FAILURE() << violation.message;
  }

  void OnOrphansFound(const OrphansFound& event) override { orphans += event.count; }

  void CreateShop(std::string_view json = "{}") {
    Must(server.Create("namespaces", "", "shop", json));
    Must(server.Create("configmaps", "shop", "settings"));
  }

  std::shared_ptr<fake::VirtualClock> clock = std::make_shared<fake::VirtualClock>();
  fake::ApiServer server{clock, {.builtin_resources = {"configmaps"}, .cost = {.round_trip = 2ms}}};
  std::int64_t orphans = 0;
  std::unique_ptr<Controller> controller;
};

// Its keeper may free the name at any moment, and would not wait for nsctl's deletes.
TEST(RareRace, NothingIsDeletedWhereOnlyAForeignFinalizerRemains) {
  for (const bool guard : {false, true}) {
    for (const double watch_silence : {0.0, 1.0}) {
      SCOPED_TRACE(fmt::format("guard {}, watch silence {}", guard, watch_silence));
      Stage stage({.guard_reused_names = guard});
      stage.CreateShop(R"({"spec":{"finalizers":["example.com/keeper"]}})");
      Must(stage.server.DeleteNamespace("shop"));
      stage.clock->RunFor(1s);
      stage.server.SetFaults({.watch_silence = watch_silence});
      const fake::Reply finalized = stage.server.Call(
          Method::kPut, "/api/v1/namespaces/shop/finalize",
          R"({"metadata":{"name":"shop"},"spec":{"finalizers":["example.com/keeper"]}})");
      ASSERT_EQ(finalized.status, 200);
      stage.server.SetFaults({});
      stage.clock->RunFor(3min);
      EXPECT_EQ(stage.server.CountObjects("configmaps", "shop"), 1);
    }
  }
}

TEST(RareRace, ANameReusedAtAnyStepOfTheLookForLateObjectsKeepsItsOwn) {
  // The look is a few reads; with a true orphan in it, it goes on to its last step.
  for (int step = 0; step < 12; ++step) {
    SCOPED_TRACE(fmt::format("reused after {} requests", step));
    Stage stage({.guard_reused_names = false, .remove_late_objects = true});
    fake::ApiServer& server = stage.server;
    stage.CreateShop();
    Must(server.CreateSlowly("configmaps", "shop", "late", 20s));
    Must(server.DeleteNamespace("shop"));
    stage.clock->RunFor(21s);
    ASSERT_EQ(server.CountLeakedObjects(), 1);

    const auto requests = [&] {
      return server.CountRequests() - server.CountRequests({.verb = fake::Verb::kWatch});
    };
    const std::int64_t before = requests();
    stage.clock->RunUntil([&] { return requests() >= before + step; }, 1min);
    stage.CreateShop();
    stage.clock->RunFor(2min);
    EXPECT_TRUE(server.Get("configmaps", "shop", "settings"));
    EXPECT_LE(stage.orphans, 1);
    if (step == 0) {
      EXPECT_EQ(stage.orphans, 0);
    }
  }
}

}  // namespace
}  // namespace nsctl::simulation
