#include "nsctl/orphans.h"

#include <atomic>
#include <future>

#include "stuck/stuck_test.h"
#include "support/https_mock.h"

namespace nsctl::test {
namespace {

// Each case leaves no orphan behind.
using OrphansCommand = StuckTest;

TEST_F(OrphansCommand, ListsWhatBlankingLeftAndItsCureWorks) {
  const std::string ns = NewNamespace();
  const Object held = Terminating(ConfigMap(ns, "held").WithFinalizer(kHold));
  const Object loose = Secret(ns, "loose");
  admin().Create(loose);
  EXPECT_THAT(NsctlJson({"orphans"}, 0).at("orphans").as_array(), IsEmpty());
  BlankFinalizers(ns);

  const CommandResult listed = Nsctl({"orphans", "--delete"});
  EXPECT_EQ(listed.exit_code, 3);
  EXPECT_THAT(listed.out,
              AllOf(HasSubstr(ns + ": configmaps/held, held by example.com/hold"),
                    HasSubstr("kubectl create namespace"), HasSubstr("nsctl unstick " + ns)));
  EXPECT_TRUE(admin().Exists(loose.path()));

  const auto deleted = NsctlJson({"orphans", "--delete", "--yes"}, 3);
  EXPECT_EQ(StringAt(deleted, "/changes/0/result"), "pending");
  EXPECT_EQ(StringAt(deleted, "/changes/1/result"), "done");
  EXPECT_FALSE(admin().Exists(loose.path()));

  const std::size_t cure = listed.out.find("kubectl create");
  EXPECT_EQ(Paste(listed.out.substr(cure, listed.out.find('\n', cure) - cure)).exit_code, 0);
  admin().DeleteNamespaces({ns});
  const TempDir directory;
  Nsctl({"unstick", ns, std::string("--finalizer=") + kHold, "--yes",
         "--audit-file=" + (directory.path() / "audit").string()});
  EXPECT_FALSE(admin().Exists(held.path()));
}

TEST_F(OrphansCommand, ChecksAgainBeforeDeletingAndTakesPodsFirst) {
  const std::string ns = NewNamespace();
  const Object policy = NetworkPolicy(ns, "wall");
  const Object pod = Pod(ns, "running", "lost");
  admin().CreateAll({policy, pod});
  BlankFinalizers(ns);
  const ClusterConfig cluster = plane().Config(Account::kAdmin);
  std::vector<Orphan> orphans = FindOrphans(cluster).value().orphans;
  const auto results = [&] {
    const std::vector<Change> changes = DeleteOrphans(cluster, orphans).value();
    return std::pair(changes.at(0).result, changes.at(1).result);
  };
  using enum Change::Result;

  admin().Create(Namespace(ns));
  EXPECT_EQ(results(), std::pair(kSkipped, kSkipped));
  BlankFinalizers(ns);
  EXPECT_EQ(results(), std::pair(kPending, kFailed));
  admin().Delete(pod.path() + "?gracePeriodSeconds=0");

  const std::string uid = std::exchange(orphans.at(0).object.uid, "earlier");
  EXPECT_EQ(results(), std::pair(kSkipped, kSkipped));
  EXPECT_TRUE(admin().Exists(policy.path()));
  orphans[0].object.uid = uid;
  EXPECT_EQ(results(), std::pair(kSkipped, kDone));
}

TEST_F(OrphansCommand, DoesNotTakeAdmissionsNotFoundForTheOrphanHavingGone) {
  if (plane().minor_version() < 30) GTEST_SKIP() << "no ValidatingAdmissionPolicy";
  const std::string ns = NewNamespace();
  const Object loose = Secret(ns, "loose");
  admin().Create(loose);
  BlankFinalizers(ns);
  const auto is_refused = [&] {
    return !admin().Send(Method::kDelete, loose.path() + "?dryRun=All").ok();
  };
  {
    // It allows everything, but the apiserver first looks for the object's namespace.
    const char* api = "admissionregistration.k8s.io/v1";
    const ScopedObject policy(
        admin(), MakeObject(api, "ValidatingAdmissionPolicy", "validatingadmissionpolicies", "", ns)
                     .With("/spec", boost::json::parse(R"({
        "validations": [{"expression": "true"}],
        "matchConstraints": {"resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"],
                             "operations": ["DELETE"], "resources": ["secrets"]}]}})")));
    const ScopedObject binding(admin(),
                               MakeObject(api, "ValidatingAdmissionPolicyBinding",
                                          "validatingadmissionpolicybindings", "", ns)
                                   .With("/spec/policyName", ns)
                                   .With("/spec/validationActions", boost::json::array{"Deny"}));
    ASSERT_TRUE(WaitFor(is_refused));
    const auto report = NsctlJson({"orphans", "--delete", "--yes"}, 1);
    EXPECT_THAT(StringAt(report, "/changes/0/detail"), HasSubstr("it is still there"));
    EXPECT_TRUE(admin().Exists(loose.path()));
  }
  ASSERT_TRUE(WaitFor([&] { return !is_refused(); }));
  EXPECT_EQ(Nsctl({"orphans", "--delete", "--yes"}).exit_code, 0);
}

TEST_F(OrphansCommand, FindsACreateThatLandedAfterTheFinalize) {
  std::atomic<int> reviews = 0;
  std::atomic<bool> stall = false;
  const HttpsMock mock([&](const MockRequest& review) {
    ++reviews;
    EXPECT_TRUE(WaitFor([&] { return !stall; }));
    return AdmissionReply(review);
  });
  const std::string ns = NewNamespace();
  const ScopedObject webhook(
      admin(), MakeObject("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration",
                          "validatingwebhookconfigurations", "", "stall")
                   .With("/webhooks", boost::json::parse(R"([{
        "name": "stall.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "timeoutSeconds": 30, "objectSelector": {"matchLabels": {"stall": "yes"}},
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"],
                   "resources": ["configmaps"]}]}])"))
                   .With("/webhooks/0/clientConfig", mock.WebhookClientConfig()));
  const Object late = ConfigMap(ns, "late").WithLabel("stall", "yes");
  ASSERT_TRUE(WaitFor([&] {
    admin().Send(Method::kPost, late.collection + "?dryRun=All", late.body);
    return reviews > 0;
  }));

  stall = true;
  reviews = 0;
  const ClusterConfig cluster = plane().Config(Account::kAdmin);
  auto create = std::async(std::launch::async, [&] { AdminClient(cluster).Create(late); });
  EXPECT_TRUE(WaitFor([&] { return reviews > 0; }));
  EXPECT_EQ(Nsctl({"delete", ns}).exit_code, 0);
  stall = false;
  create.get();

  EXPECT_EQ(StringAt(NsctlJson({"orphans"}, 3), "/orphans/0/name"), "late");
  EXPECT_EQ(Nsctl({"orphans", "--delete", "--yes"}).exit_code, 0);
  EXPECT_FALSE(admin().Exists(late.path()));
}

}  // namespace
}  // namespace nsctl::test
