// Creates that a webhook stalls until their namespace has gone.
#include <atomic>
#include <fstream>
#include <future>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "stuck/stuck_test.h"
#include "support/https_mock.h"

namespace nsctl::test {
namespace {

// The folders in /proc of the processes whose environment holds `mark`.
std::vector<std::filesystem::path> ProcessesMarked(const std::string& mark) {
  std::vector<std::filesystem::path> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::ifstream environment(entry.path() / "environ");
    for (std::string variable; std::getline(environment, variable, '\0');) {
      if (variable == mark) found.push_back(entry.path());
    }
  }
  return found;
}

class LateCreate : public StuckTest {
 protected:
  // Through a pipe, so that it returns only once nothing holds the command's output open. Its
  // token is in a file that goes with it.
  CommandResult Delete(const std::string& arguments) const {
    ClusterConfig cluster = plane().Config(Account::kAdmin);
    const std::filesystem::path token = directory_.Write("token", cluster.bearer_token);
    cluster.bearer_token = token.string();
    const std::filesystem::path kubeconfig = directory_.Write(
        "kubeconfig",
        absl::StrReplaceAll(KubeconfigText(cluster),
                            {{"token:", "tokenFile:"}, {"\"token\"", "\"tokenFile\""}}));
    const absl::Cleanup remove_token = [&] { std::filesystem::remove(token); };
    return RunCommand({"bash", "-c",
                       "set -o pipefail; " NSCTL_PROGRAM
                       " delete --hold=0 --guard-reused-names=false --kubeconfig=<(cat " +
                           kubeconfig.string() + ") " + arguments + " 2>&1 7>&1 | cat"},
                      {.environment = {mark_}});
  }

  const TempDir directory_;
  const std::string mark_ = "NSCTL_TEST_CASE=" + directory_.path().string();
};

TEST_F(LateCreate, WithNoWebhookOnCreatesNoProcessStays) {
  EXPECT_EQ(Delete(NewNamespace()).exit_code, 0);
  EXPECT_THAT(ProcessesMarked(mark_), IsEmpty());
}

TEST_F(LateCreate, IsRemovedUnderRunAndAfterDeleteHasReturnedUnlessTheLookIsOff) {
  std::atomic<int> reviews = 0;
  std::atomic<bool> stall = false;
  const HttpsMock mock([&](const MockRequest& review) {
    ++reviews;
    EXPECT_TRUE(WaitFor([&] { return !stall; }));
    return AdmissionReply(review);
  });
  const ScopedObject webhook(
      admin(), MakeObject("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration",
                          "validatingwebhookconfigurations", "", "stall")
                   .With("/webhooks", boost::json::parse(R"([{
        "name": "stall.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "timeoutSeconds": 30, "objectSelector": {"matchLabels": {"stall": "yes"}},
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"],
                   "resources": ["configmaps"]}]}])"))
                   .With("/webhooks/0/clientConfig", mock.WebhookClientConfig()));
  const std::vector<std::string> names = {"late-run", "late-unawaited", "late-deleted", "late-off",
                                          "late-token"};
  const auto late = [](const std::string& ns) {
    return ConfigMap(ns, "late").WithLabel("stall", "yes");
  };
  for (const std::string& ns : names) admin().Create(Namespace(ns).WithLabel("by", ns));
  ASSERT_TRUE(WaitFor([&] {
    admin().Send(Method::kPost, late(names[0]).collection + "?dryRun=All", late(names[0]).body);
    return reviews > 0;
  }));
  const Process controller(CommandLine(
      {"run", "--hold=0", "--guard-reused-names=false", "--namespace-selector=by=late-run"}));

  stall = true;
  reviews = 0;
  const ClusterConfig cluster = plane().Config(Account::kAdmin);
  std::vector<std::future<void>> creates;
  creates.reserve(names.size());
  for (const std::string& ns : names) {
    creates.push_back(
        std::async(std::launch::async, [&] { AdminClient(cluster).Create(late(ns)); }));
  }
  EXPECT_TRUE(WaitFor([&] { return reviews == 5; }));
  // Someone forces the finalize of this one while its pod stops, to keep what is in it.
  const Object pod = Pod("late-rescued", "db", "node-1");
  admin().Create(Namespace("late-rescued").WithLabel("by", "late-run"));
  admin().CreateAll(
      {pod, Secret("late-rescued", "key"), PersistentVolumeClaim("late-rescued", "data")});
  admin().DeleteNamespaces({"late-rescued"});
  EXPECT_TRUE(WaitFor(
      [&] { return !admin().Condition("late-rescued", "NamespaceContentRemaining").is_null(); }));
  BlankFinalizers("late-rescued");
  admin().Delete(pod.path() + "?gracePeriodSeconds=0");

  admin().DeleteNamespaces({"late-run"});
  EXPECT_EQ(Delete("late-off --orphan-check-delay=0").exit_code, 0);
  EXPECT_THAT(ProcessesMarked(mark_), IsEmpty());
  EXPECT_EQ(Delete("late-unawaited --wait=false").exit_code, 0);
  BlankFinalizers("late-unawaited");
  EXPECT_THAT(ProcessesMarked(mark_), IsEmpty());
  EXPECT_EQ(Delete("late-deleted").exit_code, 0);
  EXPECT_THAT(Delete("late-token --token=" + cluster.bearer_token).out,
              HasSubstr("namespace late-token deleted"));
  EXPECT_TRUE(admin().WaitUntilGone(names));
  stall = false;
  for (std::future<void>& create : creates) create.get();

  const auto lookers = ProcessesMarked(mark_);
  EXPECT_THAT(lookers, testing::SizeIs(2));
  for (const std::filesystem::path& process : lookers) {
    EXPECT_THAT(ReadFile(process / "cmdline"),
                AllOf(HasSubstr("nsctl late-object-check"), Not(HasSubstr(cluster.bearer_token))));
  }
  EXPECT_TRUE(WaitFor(
      [&] { return ProcessesMarked(mark_).empty() && !admin().Exists(late("late-run").path()); }));
  EXPECT_THAT(ObjectsIn(admin(), names),
              ElementsAre("late-off/configmaps/late", "late-unawaited/configmaps/late"));
  EXPECT_THAT(ObjectsIn(admin(), {"late-rescued"}),
              ElementsAre("late-rescued/persistentvolumeclaims/data", "late-rescued/secrets/key"));
  admin().Create(Namespace("late-rescued"));
  EXPECT_EQ(StringAt(NsctlJson({"orphans"}, 3), "/orphans/0/name"), "late");
  EXPECT_EQ(Nsctl({"orphans", "--delete", "--yes"}).exit_code, 0);
  EXPECT_THAT(ObjectsIn(admin(), names), IsEmpty());
}

}  // namespace
}  // namespace nsctl::test
