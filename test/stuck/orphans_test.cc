#include "nsctl/orphans.h"

#include "stuck/stuck_test.h"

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
  EXPECT_THAT(listed.out, AllOf(HasSubstr(ns + ": configmaps/held, held by example.com/hold"),
                                HasSubstr("kubectl create namespace")));
  EXPECT_TRUE(admin().Exists(loose.path()));

  const auto deleted = NsctlJson({"orphans", "--delete", "--yes"}, 3);
  EXPECT_EQ(StringAt(deleted, "/changes/0/result"), "pending");
  EXPECT_EQ(StringAt(deleted, "/changes/1/result"), "done");
  EXPECT_FALSE(admin().Exists(loose.path()));

  const std::string cure = CommandsIn(listed.out).at(1);
  admin().Create(Namespace(ns));
  EXPECT_EQ(PasteSweep(cure).exit_code, 2);
  EXPECT_TRUE(IsActive(ns));
  BlankFinalizers(ns);

  const CommandResult stuck = PasteSweep(absl::StrReplaceAll(cure, {{"=30s", "=2s"}}));
  EXPECT_EQ(stuck.exit_code, 3) << stuck.err;
  EXPECT_EQ(Paste(CommandsIn(stuck.out).at(0) + " --yes").exit_code, 0);
  EXPECT_FALSE(admin().Exists(held.path()));
}

TEST_F(OrphansCommand, ThePrintedCommandDeletesNothingThatItsListDidNotShow) {
  const auto orphan = [] {
    const std::string ns = NewNamespace();
    Object loose = Secret(ns, "loose");
    admin().Create(loose);
    BlankFinalizers(ns);
    return loose;
  };
  const Object shown = orphan();
  const std::string command = CommandsIn(Nsctl({"orphans"}).out).at(0);
  const Object later = orphan();
  const CommandResult stale = Paste(command);
  EXPECT_EQ(stale.exit_code, 1);
  EXPECT_TRUE(admin().Exists(shown.path()) && admin().Exists(later.path()));
  EXPECT_EQ(Paste(CommandsIn(stale.out).at(0)).exit_code, 0);
  EXPECT_FALSE(admin().Exists(shown.path()) || admin().Exists(later.path()));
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

}  // namespace
}  // namespace nsctl::test
