// Deletes stay away from a namespace that has reused a name, and what that check costs.
#include "core/scenario.h"

namespace nsctl {
namespace {

class Identity : public Scenario {
 protected:
  // Someone else finalizes `ns`, and it is created and filled again, all unseen by any watch.
  void ReuseUnseen(const std::string& ns) {
    server_.SetFaults({.watch_silence = 1});
    boost::json::value object = NamespaceJson(ns);
    object.at("spec").as_object().clear();
    ASSERT_OK(server_.Delete("secrets", ns, "thing"));
    const std::string path = "/api/v1/namespaces/" + ns + "/finalize";
    ASSERT_EQ(server_.Call(Method::kPut, path, serialize(object)).status, 200);
    ASSERT_OK(server_.CreateE2eNamespace(ns));
  }
};

TEST_F(Identity, EachUidOfAReusedNameGetsItsOwnHold) {
  Start();
  for (int life = 0; life < 3; ++life) {
    DeleteBurst(1);
    EXPECT_FALSE(AllGoWithin(4999ms));
    ASSERT_TRUE(AllGoWithin(1s));
  }
}

TEST_F(Identity, ANameReusedBehindASilentWatchIsLeftAlone) {
  Start();
  DeleteHolding("shop", "secrets");
  clock_->RunFor(1s);
  ReuseUnseen("shop");
  clock_->RunFor(10s);
  EXPECT_EQ(server_.CountObjects({}, "shop"), 14);
  ASSERT_THAT(events_.finished, SizeIs(1));
  EXPECT_EQ(events_.finished[0].outcome, Outcome::kGone);
}

TEST_F(Identity, ANameReusedWhileADeleteIsConnectingIsLeftAlone) {
  int deletes = 0;
  delay_ = [&](const Request& request) {
    return Delay{.connecting = request.method == Method::kDelete && ++deletes == 1 ? 3s : 0s};
  };
  Start();
  DeleteHolding("shop", "secrets");
  ASSERT_TRUE(clock_->RunUntil([&] { return deletes == 1; }, 1s));
  ReuseUnseen("shop");
  clock_->RunFor(10s);
  EXPECT_EQ(server_.CountObjects({}, "shop"), 14);
}

TEST_F(Identity, ANameReusedInALargeBurstIsLeftAlone) {
  Start();
  DeleteBurst(300);
  DeleteHolding("shop", "secrets");
  clock_->RunFor(1s);
  ReuseUnseen("shop");
  EXPECT_TRUE(AllGoWithin(20s));
  EXPECT_EQ(server_.CountObjects({}, "shop"), 14);
}

TEST_F(Identity, ALargeBurstIsConfirmedInGroupsWithShortRequestLines) {
  // So that a list of them all costs too much, as in a cluster ten times the size.
  config_.sweep.objects_per_request = 10;
  std::size_t longest = 0;
  server_.OnRequest(
      [&](const fake::RequestSeen& seen) { longest = std::max(longest, seen.target.size()); });
  Start();
  for (int i = 0; i < 600; ++i) DeleteHolding(std::string(55, 'n') + std::to_string(i), "secrets");
  EXPECT_TRUE(AllGoWithin(1min));
  EXPECT_LE(Requests(Verb::kGet, "namespaces") + Requests(Verb::kList, "namespaces"), 60);
  EXPECT_LE(longest, 8000);
  server_.OnRequest(nullptr);
}

TEST_F(Identity, ADeleteThatConnectedTooLateIsCheckedAndSentAgain) {
  config_.sweep.early_pods = false;
  int deletes = 0;
  delay_ = [&](const Request& request) {
    return Delay{.connecting = request.method == Method::kDelete && ++deletes == 1 ? 3s : 0s};
  };
  Start();
  DeleteHolding("shop", "secrets");
  EXPECT_TRUE(AllGoWithin(9s));
  EXPECT_EQ(deletes, 2);
  EXPECT_THAT(events_.blocked, IsEmpty());
}

}  // namespace
}  // namespace nsctl
