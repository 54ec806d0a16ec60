// The real stock controller under the fence: its passes keep their order, and outlive no guard.
#include <gmock/gmock.h>

#include <atomic>
#include <csignal>
#include <future>

#include "beside/beside_stock.h"
#include "cli/nsctl_program.h"
#include "nsctl/text.h"
#include "support/fence.h"
#include "support/https_mock.h"
#include "support/leaks.h"

namespace nsctl::test {
namespace {

// Holds back the requests that `matches` picks, until it is opened.
class WebhookGate {
 public:
  explicit WebhookGate(std::function<bool(const boost::json::value& request)> matches)
      : mock_([this, matches = std::move(matches)](const MockRequest& review) {
          const boost::json::value request = boost::json::parse(review.body).at("request");
          seen_any = true;
          if (request.at("dryRun") == false && matches(request)) {
            ++held;
            EXPECT_TRUE(WaitFor([this] { return open.load(); }));
          }
          return AdmissionReply(review);
        }) {}
  ~WebhookGate() { open = true; }

  boost::json::value client_config() const { return mock_.WebhookClientConfig(); }

  std::atomic<bool> seen_any = false;
  std::atomic<bool> open = false;
  std::atomic<int> held = 0;

 private:
  HttpsMock mock_;
};

class StockPasses : public BesideStock {
 protected:
  void SetUp() override {
    BesideStock::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (plane().minor_version() < 33) GTEST_SKIP() << "stock deletes pods first from 1.33";
  }

  bool IsDeleted(const Object& object) {
    return !StringAt(admin().Get(object.path()), "/metadata/deletionTimestamp").empty();
  }

  // As its kubelet would.
  void ConfirmStopped(const Object& pod) { admin().Delete(pod.path() + "?gracePeriodSeconds=0"); }

  // The late pod comes first in a list, so a refusal of it spares the running one.
  void ExpectOrderDespiteALatePod(const std::string& ns) {
    WebhookGate gate([](const boost::json::value&) { return true; });
    const Object late = Pod(ns, "late");
    const Object running = Pod(ns, "running", "node-1");
    const Object policy = NetworkPolicy(ns, "deny");
    admin().Create(Namespace(ns));
    admin().CreateAll({running, policy});
    const Object webhook = WebhookOn("CREATE", "pods", ns, gate.client_config(), /*mutating=*/true);
    admin().Create(webhook);
    ASSERT_TRUE(WaitFor([&] {
      admin().Send(Method::kPost, late.collection + "?dryRun=All", late.body);
      return gate.seen_any.load();
    }));
    const ClusterConfig cluster = plane().Config(Account::kAdmin);
    auto create = std::async(std::launch::async, [&] { AdminClient(cluster).Create(late); });
    ASSERT_TRUE(WaitFor([&] { return gate.held > 0; }));
    const auto deleted_at = text::ParseTimestamp(
        StringAt(admin().Delete(Namespace(ns).path()), "/metadata/deletionTimestamp"));
    ASSERT_TRUE(WaitFor(
        [&] { return std::chrono::system_clock::now() >= *deleted_at + std::chrono::seconds(3); }));
    gate.open = true;
    create.get();
    admin().Delete(webhook.path());

    ASSERT_TRUE(WaitFor([&] { return IsDeleted(running) && !admin().Exists(late.path()); }));
    EXPECT_TRUE(admin().Exists(policy.path()));
    ConfirmStopped(running);
    EXPECT_TRUE(admin().WaitUntilGone({ns}));
    EXPECT_THAT(ObjectsIn(admin(), {ns}), testing::IsEmpty());
  }
};

TEST_F(StockPasses, ANetworkPolicyOutlivesItsPodBesideALatePodWithTheFenceAsWithout) {
  const auto stock = plane().StartControllerManager();
  ExpectOrderDespiteALatePod("control");
  const ScopedFence fence(plane());
  ExpectOrderDespiteALatePod("fenced");
}

// What nsctl's own tests of these two cases are held to.
TEST_F(StockPasses, StockAloneSparesWhatAForcedFinalizeKeptAndOutlastsADeadWebhookOnCreates) {
  const auto stock = plane().StartControllerManager();
  const Object pod = Pod("rescued", "db", "node-1");
  admin().Create(Namespace("rescued"));
  admin().CreateAll({pod, Secret("rescued", "key"), PersistentVolumeClaim("rescued", "data")});
  admin().CreateE2eNamespaces({"shop"});
  admin().DeleteNamespaces({"rescued"});
  ASSERT_TRUE(WaitFor(
      [&] { return !admin().Condition("rescued", "NamespaceContentRemaining").is_null(); }));
  admin().Put(Namespace("rescued").path() + "/finalize", Namespace("rescued").body);
  ConfirmStopped(pod);

  admin().Create(WebhookOn("CREATE", "*", "dead", {{"url", "https://127.0.0.1:1/"}}));
  ASSERT_TRUE(WaitFor([&] {
    const Object probe = ConfigMap("default", "probe");
    return !admin().Send(Method::kPost, probe.collection + "?dryRun=All", probe.body).ok();
  }));
  admin().DeleteNamespaces({"shop"});
  EXPECT_TRUE(admin().WaitUntilGone({"shop"}));
  EXPECT_THAT(ObjectsIn(admin(), {"rescued"}),
              testing::ElementsAre("rescued/persistentvolumeclaims/data", "rescued/secrets/key"));
}

// Stock takes types in a random order, so some of these come after the config map that stalls it.
std::vector<Object> Confiners(const std::string& ns) {
  return {NetworkPolicy(ns, "deny"), CustomObject("example.com", "Mesh", ns, "a"),
          CustomObject("example.com", "Profile", ns, "a"),
          CustomObject("example.com", "Rule", ns, "a")};
}

TEST_F(StockPasses, OneThatRunsOnIntoTheNextLifeTakesNothingThoughItIsDeletedOrTheFenceRemoved) {
  admin().InstallCrds(
      {Crd("example.com", "Mesh"), Crd("example.com", "Profile"), Crd("example.com", "Rule")});
  const ScopedFence fence(plane());
  WebhookGate gate([](const boost::json::value& request) {
    return !request.at("options").as_object().contains("preconditions");
  });
  admin().Create(WebhookOn("DELETE", "configmaps", "gate", gate.client_config()));
  const Words deleted_again = NumberedNames("again", 5);
  Words names = NumberedNames("live", 5);
  names.insert(names.end(), deleted_again.begin(), deleted_again.end());
  for (const std::string& ns : names) {
    admin().Create(Namespace(ns));
    admin().Create(ConfigMap(ns, "gate"));
  }
  ASSERT_TRUE(WaitFor([&] {
    admin().Send(Method::kDelete, ConfigMap(names[0], "gate").path() + "?dryRun=All");
    return gate.seen_any.load();
  }));
  const auto stock = plane().StartControllerManager();
  admin().DeleteNamespaces(names);
  ASSERT_TRUE(WaitFor([&] { return gate.held == std::ssize(names); }));

  Words arguments = names;
  arguments.insert(arguments.begin(), {"delete", "--orphan-check-delay=0"});
  ASSERT_EQ(StartNsctl(arguments, plane().Config(Account::kVisitor))->Wait(), 0);
  for (const std::string& ns : names) {
    admin().Create(Namespace(ns));
    admin().CreateAll(Confiners(ns));
    admin().Create(Pod(ns, "running", "node-1"));
  }
  admin().DeleteNamespaces(deleted_again);
  const auto removal =
      StartNsctl({"fence", "--remove", "--wait=1h"}, plane().Config(Account::kAdmin));
  ASSERT_TRUE(removal->WaitForOutput("Waiting 1h")) << removal->Stderr();
  EXPECT_THAT(Nsctl({"check", "--kubeconfig", plane().Kubeconfig(Account::kAdmin)}).out,
              testing::HasSubstr("being removed"));

  gate.open = true;
  // Only a new pass deletes these pods, and the old one has ended by then.
  for (const std::string& ns : deleted_again) {
    ASSERT_TRUE(WaitFor([&] { return IsDeleted(Pod(ns, "running")); }));
  }
  for (const std::string& ns : names)
    EXPECT_THAT(ObjectsIn(admin(), {ns}), testing::SizeIs(5)) << ns;
  for (const std::string& ns : deleted_again) ConfirmStopped(Pod(ns, "running"));
  EXPECT_TRUE(admin().WaitUntilGone(deleted_again));

  removal->Signal(SIGTERM);
  removal->Wait();
  EXPECT_TRUE(admin().Exists(FenceBinding().path()));
}

}  // namespace
}  // namespace nsctl::test
