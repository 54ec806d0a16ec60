// kubectl and nsctl are given the same kubeconfig, and must fare alike on a real apiserver.
#include <fmt/format.h>

#include "absl/strings/escaping.h"
#include "cli/chart.h"
#include "cli/nsctl_program.h"
#include "support/certificate.h"
#include "support/cluster_test.h"

namespace nsctl::test {
namespace {

class BesideKubectl : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (!FindTool("kubectl")) GTEST_SKIP() << "kubectl is not installed";
  }

  // `user` is the inside of a flow mapping. `authorities` come before the server's own.
  static std::string KubeconfigWith(const std::string& user, const std::string& authorities = "") {
    const ClusterConfig cluster = plane().Config(Account::kAdmin);
    return fmt::format(R"(apiVersion: v1
kind: Config
current-context: x
contexts: [{{name: x, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{server: "{}", certificate-authority-data: "{}"}}}}]
users:
- name: u
  user: {{{}}}
)",
                       cluster.server,
                       absl::Base64Escape(authorities + cluster.certificate_authority_pem), user);
  }

  static std::string AdminToken() { return plane().Config(Account::kAdmin).bearer_token; }
  static std::string AdminUser() { return "token: " + AdminToken(); }

  void ExpectBoth(bool succeed, const std::string& kubeconfig) const {
    const std::string flag = "--kubeconfig=" + folder_.Write("config", kubeconfig).string();
    const CommandResult kubectl =
        RunCommand({*FindTool("kubectl"), flag, "get", "--raw=/api/v1/namespaces/default"},
                   {.environment = {"HOME=" + folder_.path().string()}});
    EXPECT_EQ(kubectl.exit_code == 0, succeed) << kubectl.err;
    const CommandResult nsctl = RunCommand(NsctlCommand({"explain", "default"}, {flag}));
    EXPECT_EQ(nsctl.exit_code == 0, succeed) << nsctl.err;
  }

  TempDir folder_;
};

TEST_F(BesideKubectl, ImpersonationDecidesWhoActs) {
  ExpectBoth(false, KubeconfigWith(AdminUser() + ", as: jo"));
  ExpectBoth(true, KubeconfigWith(AdminUser() + ", as: jo, as-groups: ['system:masters']"));
}

TEST_F(BesideKubectl, AnOidcProvidersValidIdTokenLogsIn) {
  // An account's token is a JWT that this server trusts.
  const std::string ns = NewNamespace();
  admin().Create(MakeObject("v1", "ServiceAccount", "serviceaccounts", ns, "jo"));
  admin().Create(ClusterRoleBinding(ns, "cluster-admin", "Group", "system:serviceaccounts:" + ns));
  const std::string kubeconfig = KubeconfigWith(fmt::format(
      "auth-provider: {{name: oidc, config: {{client-id: x, idp-issuer-url: '{}', id-token: {}}}}}",
      plane().Config(Account::kAdmin).server, AccountToken(admin(), ns, "jo")));
  const std::string flag = "--kubeconfig=" + folder_.Write("config", kubeconfig).string();
  // The binding takes a moment to reach the authorizer.
  ASSERT_TRUE(WaitFor([&] {
    return RunCommand(NsctlCommand({"explain", "default"}, {flag})).exit_code == 0;
  }));
  ExpectBoth(true, kubeconfig);
}

TEST_F(BesideKubectl, AnExecPluginLogsIn) {
  const std::string version = "client.authentication.k8s.io/v1";
  const std::filesystem::path credential = folder_.Write(
      "credential",
      fmt::format(
          R"({{"apiVersion": "{}", "kind": "ExecCredential", "status": {{"token": "{}"}}}})",
          version, AdminToken()));
  ExpectBoth(true,
             KubeconfigWith(fmt::format(
                 "exec: {{apiVersion: {}, interactiveMode: Never, command: cat, args: ['{}']}}",
                 version, credential.string())));
}

TEST_F(BesideKubectl, AnOlderAuthorityOfTheSameNameMayComeFirst) {
  ExpectBoth(true, KubeconfigWith(AdminUser(), MakeLoopbackKeyPair().certificate_pem));
}

TEST_F(BesideKubectl, ASecondDocumentIsIgnored) {
  ExpectBoth(true, KubeconfigWith(AdminUser()) + "---\ncurrent-context: other\n");
}

TEST_F(BesideKubectl, ATabOrANoBreakSpaceIsNoIndent) {
  for (const char* indent : {"\t", "\xc2\xa0 "}) {
    std::string kubeconfig = KubeconfigWith(AdminUser());
    ExpectBoth(false, kubeconfig.replace(kubeconfig.find("  user: {"), 2, indent));
  }
}

}  // namespace
}  // namespace nsctl::test
