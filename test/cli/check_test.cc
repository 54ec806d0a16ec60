// `nsctl check` on a real apiserver.
#include "cli/nsctl_program.h"
#include "support/cluster_test.h"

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
