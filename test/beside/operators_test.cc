// Operators and webhooks that take their time.
#include <atomic>
#include <future>
#include <thread>

#include "beside/beside_stock.h"
#include "nsctl/config.h"
#include "support/https_mock.h"

namespace nsctl::test {
namespace {

TEST_F(BesideStock, AnOperatorKeepsItsPodLongEnoughToReleaseItsObject) {
  const auto stock = plane().StartControllerManager();
  const auto nsctl = StartRun(plane().Config(Account::kVisitor));
  const Object pod = Pod("shop", "operator", "node-1");
  const Object held = ConfigMap("shop", "database").WithFinalizer("example.com/operator");
  admin().Create(Namespace("shop"));
  admin().CreateAll({pod, held});
  admin().Patch(pod.path() + "/status", boost::json::parse(R"({"status": {"phase": "Running"}})"));
  const auto stopped = [&] {
    return !StringAt(admin().Get(pod.path()), "/metadata/deletionTimestamp").empty();
  };

  // As `kubectl delete -f` goes: the Namespace, then its objects.
  const TimePoint before_deletion = std::chrono::steady_clock::now();
  admin().DeleteNamespaces({"shop"});
  admin().Delete(held.path());
  const bool interrupted = WaitFor(stopped, std::chrono::seconds(1));
  admin().RemoveFinalizers(held.path());

  // A busy machine can only make the pod's end look later.
  ASSERT_TRUE(interrupted || WaitFor(stopped));
  EXPECT_GE(std::chrono::steady_clock::now() - before_deletion, ControllerConfig().hold);
  // The kubelet's part.
  admin().Delete(pod.path() + "?gracePeriodSeconds=0");
  EXPECT_TRUE(admin().WaitUntilGone({"shop"})) << nsctl->Stderr();
  EXPECT_THAT(ObjectsIn(admin(), {"shop"}), testing::IsEmpty());
}

TEST_F(BesideStock, ACreateThatAWebhookStallsPastTheFinalizeIsRemoved) {
  std::atomic<bool> stalling = false;
  const HttpsMock webhook([&](const MockRequest& review) {
    if (StringAt(boost::json::parse(review.body), "/request/name") != "late") {
      return AdmissionReply(review, "only a probe");
    }
    stalling = true;
    std::this_thread::sleep_for(std::chrono::seconds(25));
    return AdmissionReply(review);
  });
  const auto stock = plane().StartControllerManager();
  const auto nsctl = StartRun(plane().Config(Account::kVisitor));
  admin().Create(Namespace("shop"));
  admin().Create(MakeObject("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration",
                            "validatingwebhookconfigurations", "", "slow")
                     .With("/webhooks", boost::json::parse(R"([{
          "name": "slow.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
          "timeoutSeconds": 30,
          "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"],
                     "resources": ["secrets"]}]}])"))
                     .With("/webhooks/0/clientConfig", webhook.WebhookClientConfig()));
  const Object late = Secret("shop", "late");
  ASSERT_TRUE(WaitFor([&] {
    const Object probe = Secret("shop", "probe");
    return admin().Send(Method::kPost, probe.collection + "?dryRun=All", probe.body).status == 403;
  }));

  std::future<Reply> create = std::async(std::launch::async, [&] {
    return AdminClient(plane().Config(Account::kAdmin))
        .Send(Method::kPost, late.collection, late.body);
  });
  ASSERT_TRUE(WaitFor([&] { return stalling.load(); }));
  admin().DeleteNamespaces({"shop"});
  ASSERT_TRUE(admin().WaitUntilGone({"shop"}));
  const Reply created = create.get();
  ASSERT_TRUE(created.ok()) << created.body;

  EXPECT_TRUE(WaitFor([&] { return !admin().Exists(late.path()); })) << nsctl->Stderr();
  EXPECT_THAT(ObjectsIn(admin(), {"shop"}), testing::IsEmpty());
}

}  // namespace
}  // namespace nsctl::test
