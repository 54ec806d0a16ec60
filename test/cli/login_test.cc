// --token and --as on a real apiserver.
#include "cli/nsctl_program.h"
#include "support/cluster_test.h"

namespace nsctl::test {
namespace {

class LoginFlags : public ClusterTest {
 protected:
  static CommandResult Explain(Account account, const Words& flags) {
    return RunCommand(
        NsctlCommand({"explain", "--kubeconfig", plane().Kubeconfig(account)}, flags));
  }
};

TEST_F(LoginFlags, DecideWhoActs) {
  const std::string token = plane().Config(Account::kAdmin).bearer_token;
  EXPECT_EQ(Explain(Account::kVisitor, {"default"}).exit_code, 1);
  EXPECT_EQ(Explain(Account::kVisitor, {"--token", token, "default"}).exit_code, 0);
  ExpectRefusal(Explain(Account::kAdmin, {"--as=jo", "default"}), R"(User "jo" cannot)", 1);
  EXPECT_EQ(Explain(Account::kAdmin,
                    {"--as=jo", "--as-group=a", "--as-group", "system:masters", "default"})
                .exit_code,
            0);
  ExpectRefusal(Explain(Account::kAdmin, {"--as=", "default"}), "--as: must not be empty");
  ExpectRefusal(Explain(Account::kAdmin, {"--as-group=a"}), "impersonation needs a user");
}

TEST_F(LoginFlags, AdviceKeepsTheImpersonationAndNeverShowsTheToken) {
  const std::string token = plane().Config(Account::kAdmin).bearer_token;
  const std::string ns = NewNamespace();
  const Object held = ConfigMap(ns, "held").WithFinalizer("example.com/hold");
  admin().Create(held);
  admin().Delete(held.path());
  admin().DeleteNamespaces({ns});
  EXPECT_THAT(
      Explain(Account::kVisitor, {ns, "--token", token, "--as=jo", "--as-group=system:masters"})
          .out,
      testing::AllOf(testing::HasSubstr(" --as=jo --as-group=system:masters"),
                     testing::Not(testing::HasSubstr(token))));
  admin().RemoveFinalizers(held.path());
}

}  // namespace
}  // namespace nsctl::test
