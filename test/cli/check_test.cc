// `nsctl check` on a real apiserver.
#include "cli/nsctl_program.h"
#include "support/cluster_test.h"
#include "support/fence.h"

namespace nsctl::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class CheckCommandTest : public ClusterTest {
 protected:
  static CommandResult CheckAs(Account account, const Words& flags = {}) {
    return RunCommand(NsctlCommand({"check", "--kubeconfig", plane().Kubeconfig(account)}, flags));
  }
};

TEST_F(CheckCommandTest, PassesWithTheStockRoleAndWritesNothing) {
  const std::size_t before = plane().AuditEvents().size();
  const CommandResult result = CheckAs(Account::kController, {"-o", "json"});
  ASSERT_EQ(result.exit_code, 0) << result.out << result.err;
  const auto report = boost::json::parse(result.out);
  EXPECT_EQ(report.at("ok"), true);
  EXPECT_EQ(StringAt(report, "/server_version"), StringAt(admin().Get("/version"), "/gitVersion"));
  EXPECT_GT(report.at("types").as_int64(), 20);

  const auto events = plane().AuditEvents();
  ASSERT_GT(events.size(), before);
  for (std::size_t i = before; i < events.size(); ++i) {
    if (StringAt(events[i], "/objectRef/resource") == "selfsubjectaccessreviews") continue;
    if (!StringAt(events[i], "/user/username").ends_with("namespace-controller")) continue;
    EXPECT_THAT(StringAt(events[i], "/verb"), testing::AnyOf("get", "list")) << events[i];
  }
}

TEST_F(CheckCommandTest, TracesItsRequestsAtLogLevelDebug) {
  EXPECT_THAT(CheckAs(Account::kAdmin, {"--log-level=debug"}).err, HasSubstr("GET /version"));
  EXPECT_THAT(CheckAs(Account::kAdmin).err, Not(HasSubstr("GET /version")));
}

TEST_F(CheckCommandTest, KnowsThatTheStockRoleCannotHoldALease) {
  const CommandResult result = CheckAs(Account::kController, {"--leader-elect"});
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_THAT(result.out, HasSubstr("may not update leases.coordination.k8s.io in kube-system"));
}

TEST_F(CheckCommandTest, NamesMissingPermissionsTypeByTypeOnceSomeAreGranted) {
  CommandResult result = CheckAs(Account::kVisitor);
  EXPECT_EQ(result.exit_code, 3) << result.err;
  EXPECT_THAT(result.out, HasSubstr("may not update namespaces/finalize"));
  EXPECT_THAT(result.out, HasSubstr("may not list any type"));
  EXPECT_THAT(result.out,
              HasSubstr("problem  may not list customresourcedefinitions.apiextensions.k8s.io"));
  EXPECT_THAT(result.out, HasSubstr("problem  may not list apiservices.apiregistration.k8s.io"));

  EXPECT_THAT(result.out, HasSubstr("note     may not get serviceaccounts in kube-system; "
                                    "namespaces may be left to the stock controller"));
  EXPECT_THAT(result.out, HasSubstr("note     may not create events in default; a slow deletion"));
  EXPECT_THAT(result.out, Not(HasSubstr("may not get any type")));
  const Words modest = {"--guard-reused-names=false", "--slow-deletion=0"};
  EXPECT_THAT(CheckAs(Account::kVisitor, modest).out,
              Not(testing::ContainsRegex("may not (get serviceaccounts|create events)")));

  // This role reads pods and nodes, and no secrets.
  const Object binding =
      ClusterRoleBinding(UniqueName("visitor"), "system:heapster", "User", "visitor");
  admin().Create(binding);
  EXPECT_TRUE(WaitFor([&] {
    result = CheckAs(Account::kVisitor);
    return result.out.find("may not list any type") == std::string::npos;
  }));
  EXPECT_THAT(result.out, HasSubstr("may not list secrets\n"));
  EXPECT_THAT(result.out, Not(HasSubstr("may not list pods\n")));
  admin().Delete(binding.path());
  EXPECT_TRUE(WaitFor([] {
    return CheckAs(Account::kVisitor).out.find("may not list any type") != std::string::npos;
  }));
}

TEST_F(CheckCommandTest, NamesADeadApiAndFailsUnlessItIsStateless) {
  const Object dead = ApiService("dead.example.com", "v1", "default", "missing");
  admin().Create(dead);
  CommandResult result;
  EXPECT_TRUE(WaitFor([&] { return (result = CheckAs(Account::kController)).exit_code == 3; }));
  EXPECT_THAT(result.out, HasSubstr("problem  dead.example.com/v1 is down"));

  result = CheckAs(Account::kController, {"--stateless-groups=dead.example.com"});
  EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
  EXPECT_THAT(result.out, HasSubstr("note     dead.example.com/v1 is down"));

  admin().Delete(dead.path());
  EXPECT_TRUE(WaitFor([&] { return CheckAs(Account::kController).exit_code == 0; }));
}

TEST_F(CheckCommandTest, WarnsOfAnOrderEntryThatMatchesNothing) {
  const CommandResult result = CheckAs(Account::kController, {"--order=deploy,routes,*.apps"});
  EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
  EXPECT_THAT(result.out, HasSubstr("warning  order: \"routes\" matches no namespaced type"));
  EXPECT_THAT(result.out, Not(HasSubstr("deploy")));
  EXPECT_THAT(result.out, Not(HasSubstr("*.apps")));
}

TEST_F(CheckCommandTest, SaysWhatKeepsAReusedNameSafe) {
  const auto protection = [](const Words& flags) {
    const auto report = boost::json::parse(CheckAs(Account::kController, flags).out);
    EXPECT_EQ(report.at("fenced"), report.at("reuse_protection") == "fence");
    return StringAt(report, "/reuse_protection");
  };
  EXPECT_EQ(protection({"-o", "json"}), "guard");
  EXPECT_EQ(protection({"-o", "json", "--guard-reused-names=false"}), "none");
  if (plane().minor_version() < 30) return;
  const ScopedFence fence(plane());
  EXPECT_EQ(protection({"-o", "json"}), "fence");
  EXPECT_THAT(CheckAs(Account::kController).out, HasSubstr("ok       the cluster is fenced"));
}

TEST_F(CheckCommandTest, SeesEachSignOfARealStockControllerAndWarnsOfWhatItDefeats) {
  if (!FindTool("kube-controller-manager")) GTEST_SKIP() << "no kube-controller-manager";
  if (plane().minor_version() < 18) GTEST_SKIP() << "no managedFields before 1.18";
  // The signs outlive the manager, so this case has a cluster of its own.
  ControlPlane own;
  const auto check = [&](const Words& flags = {}) {
    return RunCommand(NsctlCommand({"check", "--kubeconfig", own.Kubeconfig(Account::kController),
                                    "--order=secrets", "--guard-reused-names=false"},
                                   flags));
  };
  const Object lease = MakeObject("coordination.k8s.io/v1", "Lease", "leases", "kube-system",
                                  "kube-controller-manager");
  own.admin().Create(lease.With("/spec/renewTime", "2020-01-01T00:00:00.000000Z"));
  own.admin().Create(Namespace("held"));
  own.admin().Create(ConfigMap("held", "a").WithFinalizer("example.com/hold"));
  own.admin().DeleteNamespaces({"held"});
  CommandResult result = check();
  EXPECT_THAT(result.out, HasSubstr("no stock controller is seen"));
  EXPECT_THAT(result.out, Not(HasSubstr("warning")));

  const auto manager = own.StartControllerManager(
      StockTuning::kWhole, std::nullopt,
      {"--leader-elect=true", "--leader-elect-lease-duration=2m",
       "--leader-elect-renew-deadline=1m", "--controllers=namespace,serviceaccount-token"});
  ASSERT_TRUE(WaitFor(
      [&] { return !own.admin().Condition("held", "NamespaceContentRemaining").is_null(); }));
  result = check();
  EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
  for (const char* line :
       {"renews its Lease", "service account exists", "wrote the status of namespace \"held\"",
        "warning  order cannot work", "warning  with reused names unguarded"}) {
    EXPECT_THAT(result.out, HasSubstr(line));
  }
  const auto report = boost::json::parse(check({"-o", "json"}).out);
  EXPECT_EQ(report.at("stock_controller_seen"), true);
  EXPECT_EQ(report.at("stock_evidence").as_array().size(), 3);
  EXPECT_EQ(report.at("warnings").as_array().size(), 2);
}

TEST_F(CheckCommandTest, ReportsARefusedTokenWithoutShowingIt) {
  ClusterConfig cluster = plane().Config(Account::kController);
  cluster.bearer_token = "an-expired-token";
  const TempDir directory;
  const CommandResult result =
      Nsctl({"check", "--kubeconfig", directory.Write("config", KubeconfigText(cluster))});
  ExpectRefusal(result, "401", 1);
  EXPECT_THAT(result.err, Not(HasSubstr(cluster.bearer_token)));
}

}  // namespace
}  // namespace nsctl::test
