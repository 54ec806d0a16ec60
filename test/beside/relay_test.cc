// The relay and the whole manager, which other tests take on trust.
#include "support/relay.h"

#include "support/cluster_test.h"

namespace nsctl::test {
namespace {

using Neighbours = ClusterTest;

TEST_F(Neighbours, RelayCarriesLargeBodiesAndNeverAnswersSoonerThanItsRoundTrip) {
  constexpr std::chrono::milliseconds kRoundTrip(200);
  const Relay relay(plane().Config(Account::kAdmin), kRoundTrip);
  AdminClient distant(relay.config());
  const Object large = ConfigMap(NewNamespace(), "large", 900'000);
  distant.Create(large);
  const TimePoint start = std::chrono::steady_clock::now();
  EXPECT_EQ(distant.Get(large.path()).at("data"), large.body.at("data"));
  EXPECT_GE(std::chrono::steady_clock::now() - start, kRoundTrip);
}

TEST_F(Neighbours, RelayToEtcdDelaysEachItemOfADeleteCollection) {
  constexpr std::chrono::milliseconds kDelay(50);
  ControlPlane slow({.relay_to_etcd = true});
  for (const std::string& name : NumberedNames("map", 5))
    slow.admin().Create(ConfigMap("default", name));
  slow.etcd_relay()->SetReplyDelay(kDelay);
  const TimePoint start = std::chrono::steady_clock::now();
  slow.admin().Delete(ConfigMap("default", "any").collection);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 5 * 2 * kDelay);
}

TEST_F(Neighbours, WholeManagerRunsItsOtherControllers) {
  if (!FindTool("kube-controller-manager")) GTEST_SKIP() << "no kube-controller-manager";
  const auto manager = plane().StartControllerManager(StockTuning::kWhole, 3);
  const std::string ns = NewNamespace();
  admin().Create(Deployment(ns, "web"));
  EXPECT_TRUE(WaitFor([&] {
    return !admin().ListMetadata("/apis/apps/v1/namespaces/" + ns + "/replicasets").empty();
  }));
}

}  // namespace
}  // namespace nsctl::test
