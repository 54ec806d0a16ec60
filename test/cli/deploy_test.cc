// examples/deploy on a real apiserver. With no kubelet, the test starts the
// replicas itself, with the manifests' service account and config file.
#include <csignal>

#include "cli/chart.h"
#include "cli/nsctl_program.h"
#include "support/cluster_test.h"
#include "support/fence.h"

namespace nsctl::test {
namespace {

class DeployTest : public ClusterTest {
 protected:
  // Afterwards `kubeconfig_` holds a token of the account that the pods would run as.
  void Apply(const std::string& kustomization, const std::string& ns) {
    ns_ = ns;
    const auto kubectl = FindTool("kubectl");
    ASSERT_TRUE(kubectl) << "kubectl is in neither KUBEBUILDER_ASSETS nor PATH";
    const CommandResult applied =
        RunCommand({*kubectl, "--kubeconfig", plane().Kubeconfig(Account::kAdmin), "--cache-dir",
                    directory_.path(), "apply", "-k", SourcePath(kustomization),
                    plane().minor_version() < 19 ? "--validate=false" : "--validate=true"});
    ASSERT_EQ(applied.exit_code, plane().minor_version() < 30 ? 1 : 0) << applied.err;

    ClusterConfig cluster = plane().Config(Account::kAdmin);
    cluster.bearer_token = AccountToken(admin(), ns_, AccountName());
    kubeconfig_ = directory_.Write("kubeconfig", KubeconfigText(cluster));
    // The authorizer learns of new bindings from a watch.
    ASSERT_TRUE(WaitFor([&] { return CheckDeployment().exit_code == 0; }))
        << CheckDeployment().out << CheckDeployment().err;

    if (plane().minor_version() < 30) return;
    const bool confined = AccountName() == "nsctl";
    AdminClient account(cluster);
    const Object secret = Secret(NewNamespace(), "kept");
    if (confined) {
      EXPECT_TRUE(WaitUntilConfined(admin(), account, secret));
    }
    // The policies would disturb the other cases.
    for (const Object& part : {FenceBinding(), FencePolicy()}) {
      admin().Delete(part.path());
      EXPECT_EQ(admin().Send(Method::kDelete, part.collection + "/nsctl-confinement").ok(),
                confined);
    }
  }

  std::string AccountName() const {
    return StringAt(admin().Get("/apis/apps/v1/namespaces/" + ns_ + "/deployments/nsctl"),
                    "/spec/template/spec/serviceAccountName");
  }

  CommandResult CheckDeployment() const {
    return Nsctl(
        {"check", "--kubeconfig", kubeconfig_, config_, "--leader-elect-resource-namespace", ns_});
  }

  Daemon StartReplica(const std::string& identity, const std::string& lease) const {
    return {kubeconfig_,
            {config_, "--leader-elect-resource-namespace", ns_, "--hold=200ms",
             "--guard-reused-names=false", "--qps=60", "--burst=60", "--leader-elect-identity",
             identity, "--leader-elect-lease-duration", lease, "--leader-elect-renew-deadline=3s",
             "--leader-elect-retry-period=250ms"}};
  }

  std::string LeaseHolder() const {
    return StringAt(admin().Get("/apis/coordination.k8s.io/v1/namespaces/" + ns_ + "/leases/nsctl"),
                    "/spec/holderIdentity");
  }

  TempDir directory_;
  std::string ns_;
  std::string kubeconfig_;
  const std::string config_ = "--config=" + SourcePath("examples/deploy/config.yaml");
};

TEST_F(DeployTest, TheStandbyFinishesABurstWhoseLeaderWasKilled) {
  ASSERT_NO_FATAL_FAILURE(Apply("examples/deploy", "nsctl-system"));
  EXPECT_THAT(CheckDeployment().out, testing::HasSubstr("no permission is missing"));
  const Words names = NumberedNames(UniqueName("burst"), 40);
  admin().CreateE2eNamespaces(names);
  Daemon leader = StartReplica("first", "4s");
  ASSERT_TRUE(leader.WaitForOutput("watching namespaces")) << leader.Stderr();
  Daemon standby = StartReplica("second", "4s");
  ASSERT_TRUE(WaitFor([&] { return standby.Get("/readyz").status == 200; }));

  admin().DeleteNamespaces(names);
  const std::string deletes = R"(nsctl_requests_total{code="200",verb="deletecollection"})";
  ASSERT_TRUE(WaitFor([&] { return leader.Metric(deletes) >= 60; })) << leader.Stderr();
  EXPECT_EQ(standby.Metric("nsctl_leader"), 0);
  EXPECT_EQ(standby.Metric(deletes), -1);
  leader.Kill();
  ASSERT_THAT(admin().RemainingNamespaces(names), testing::Not(testing::IsEmpty()));

  ASSERT_TRUE(admin().WaitUntilGone(names)) << standby.Stderr();
  EXPECT_THAT(ObjectsIn(admin(), names), testing::IsEmpty());
  EXPECT_EQ(LeaseHolder(), "second");
  EXPECT_EQ(standby.Metric("nsctl_leader"), 1);
  // The one refusal is how nsctl learns whom the server takes it for.
  const std::string metrics = standby.Get("/metrics").body;
  EXPECT_EQ(standby.Metric(R"(nsctl_requests_total{code="403",verb="get"})"), 1);
  EXPECT_EQ(metrics.find("code=\"403\""), metrics.rfind("code=\"403\""));
  standby.Signal(SIGTERM);
  EXPECT_EQ(standby.Wait(), 0);
}

TEST_F(DeployTest, ALeaderThatIsAskedToStopHandsItsLeaseOverUnderTheStockAccount) {
  admin().Create(StockAccount());
  ASSERT_NO_FATAL_FAILURE(Apply("examples/deploy-as-stock", "kube-system"));
  EXPECT_EQ(AccountName(), "namespace-controller");
  // Far longer than the test would wait for it to run out.
  Daemon leader = StartReplica("first", "1h");
  ASSERT_TRUE(leader.WaitForOutput("started leading")) << leader.Stderr();
  Daemon standby = StartReplica("second", "1h");

  leader.Signal(SIGTERM);
  EXPECT_EQ(leader.Wait(), 0);
  ASSERT_TRUE(standby.WaitForOutput("started leading")) << standby.Stderr();
  standby.Signal(SIGTERM);
  EXPECT_EQ(standby.Wait(), 0);
  EXPECT_EQ(LeaseHolder(), "");
  // While it exists, the other cases' namespaces would be left to stock.
  admin().Delete(StockAccount().path());
}

}  // namespace
}  // namespace nsctl::test
