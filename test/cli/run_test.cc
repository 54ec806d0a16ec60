// `nsctl run` on a real apiserver: its log, signals, metrics and probes.
#include <csignal>

#include "cli/nsctl_program.h"
#include "cli/promtool.h"
#include "support/cluster_test.h"

namespace nsctl::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class RunCommandTest : public ClusterTest {
 protected:
  static std::string Kubeconfig() { return plane().Kubeconfig(Account::kController); }
};

TEST_F(RunCommandTest, LogsOneLineForANamespaceAndStopsCleanlyOnASignal) {
  for (const int signal : {SIGTERM, SIGINT}) {
    const std::string ns = UniqueName("shop");
    admin().CreateE2eNamespaces({ns});
    admin().DeleteNamespaces({ns});
    Process nsctl(NsctlCommand({"run", "--kubeconfig", Kubeconfig(), "--hold=100ms"}));
    ASSERT_TRUE(nsctl.WaitForOutput("finalized namespace=" + ns + " ")) << nsctl.Stderr();
    nsctl.Signal(signal);

    EXPECT_EQ(nsctl.Wait(), 0);
    const std::string log = nsctl.Stderr();
    EXPECT_THAT(log, ContainsRegex(ns + " uid=[-0-9a-f]+ lag_seconds=[.0-9]+ duration_seconds="));
    EXPECT_EQ(log.find("=" + ns + " "), log.rfind("=" + ns + " ")) << log;
    EXPECT_THAT(log, HasSubstr("stopped\n"));
    EXPECT_THAT(ObjectsIn(admin(), {ns}), testing::IsEmpty());
  }
}

TEST_F(RunCommandTest, TouchesOnlyWhatItsSelectorMatches) {
  const std::string ours = UniqueName("ours");
  const std::string theirs = NewNamespace("theirs");
  admin().Create(Namespace(ours).WithLabel("team", "a"));
  admin().Create(ConfigMap(theirs, "kept"));
  admin().DeleteNamespaces({theirs, ours});

  Daemon nsctl(Kubeconfig(), {"--hold=0", "--namespace-selector=team=a", "--log-level=debug"});
  ASSERT_TRUE(admin().WaitUntilGone({ours})) << nsctl.Stderr();
  EXPECT_EQ(nsctl.Logged("queued").size(), 1);
  EXPECT_TRUE(admin().Exists(ConfigMap(theirs, "kept").path()));
  EXPECT_THAT(nsctl.Stderr(),
              testing::Not(HasSubstr(plane().Config(Account::kController).bearer_token)));
}

TEST_F(RunCommandTest, MetricsFollowANamespaceFromBlockedToGone) {
  const std::string ns = UniqueName("held");
  admin().Create(Namespace(ns).WithLabel("test", ns));
  const Object held = ConfigMap(ns, "held").WithFinalizer("example.com/hold");
  admin().Create(held);
  Daemon nsctl(Kubeconfig(),
               {"--hold=200ms", "--backoff-max=1s", "--namespace-selector=test=" + ns});
  ASSERT_TRUE(WaitFor([&] { return nsctl.Get("/readyz").status == 200; }));
  EXPECT_EQ(nsctl.Get("/healthz").status, 200);
  EXPECT_EQ(nsctl.Get("/").status, 404);

  const std::string blocked = R"(nsctl_namespaces_blocked{reason="finalizers"})";
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(WaitFor([&] { return nsctl.Metric(blocked) == 1; })) << nsctl.Stderr();
  EXPECT_EQ(nsctl.Metric("nsctl_namespaces_terminating"), 1);
  EXPECT_GE(nsctl.Metric("nsctl_oldest_terminating_seconds"), 0.2);

  admin().RemoveFinalizers(held.path());
  ASSERT_TRUE(WaitFor([&] { return !nsctl.Logged("finalized").empty(); })) << nsctl.Stderr();
  EXPECT_THAT(StringAt(nsctl.Logged("blocked").at(0), "/detail"), HasSubstr("example.com/hold"));
  EXPECT_GE(nsctl.Logged("finalized").at(0).at("lag_seconds").as_double(), 0.2);
  EXPECT_EQ(nsctl.Metric(blocked), 0);
  EXPECT_EQ(nsctl.Metric("nsctl_namespaces_terminating"), 0);
  EXPECT_EQ(nsctl.Metric(R"(nsctl_namespaces_finished_total{outcome="finalized"})"), 1);
  EXPECT_EQ(nsctl.Metric("nsctl_namespace_lag_seconds_count"), 1);
  EXPECT_EQ(nsctl.Metric("nsctl_namespace_duration_seconds_count"), 1);
  EXPECT_GE(nsctl.Metric(R"(nsctl_requests_total{code="200",verb="deletecollection"})"), 1);
  EXPECT_GE(nsctl.Metric(R"(nsctl_discovery_cache_total{result="miss"})"), 1);
  EXPECT_GE(nsctl.Metric(R"(workqueue_retries_total{name="namespace"})"), 1);

  const std::string page = nsctl.Get("/metrics").body;
  EXPECT_THAT(page, testing::Not(HasSubstr(ns)));
  const std::string alerts = ReadFile(SourcePath("examples/deploy/alerts.yaml"));
  for (const std::string& word : Words(absl::StrSplit(alerts, absl::ByAnyChar(" \n(){[.")))) {
    if (!word.starts_with("nsctl_")) continue;
    EXPECT_NE(page.find("\n" + word), std::string::npos) << word;
  }
  ExpectPromtoolAccepts({"check", "metrics"}, page);
}

TEST_F(RunCommandTest, OutwaitsAnApiserverThatIsDown) {
  const std::string ns = NewNamespace();
  admin().DeleteNamespaces({ns});
  plane().KillApiserver();
  ExpectRefusal(Nsctl({"check", "--kubeconfig", Kubeconfig()}), "cannot read the server's", 1);

  Daemon nsctl(Kubeconfig(), {"--hold=0", "--backoff-max=1s"});
  EXPECT_TRUE(WaitFor([&] { return !nsctl.Logged("trouble").empty(); }));
  EXPECT_EQ(nsctl.Get("/healthz").status, 200);
  EXPECT_EQ(nsctl.Get("/readyz").status, 503);

  plane().StartApiserver();
  EXPECT_TRUE(admin().WaitUntilGone({ns})) << nsctl.Stderr();
  EXPECT_EQ(nsctl.Get("/readyz").status, 200);
}

TEST_F(RunCommandTest, SaysWhenItsMetricsPortIsTaken) {
  const Daemon first(Kubeconfig(), {});
  const std::string address = "127.0.0.1:" + std::to_string(first.port());
  ExpectRefusal(Nsctl({"run", "--kubeconfig", Kubeconfig(), "--metrics-bind-address", address}),
                "in use", 1);
}

TEST_F(RunCommandTest, ExitsWithTheCauseWhenTheControllerGivesUp) {
  // The visitor may not list nodes, so cannot show that none is alive.
  const CommandResult result =
      Nsctl({"run", "--kubeconfig", plane().Kubeconfig(Account::kVisitor), "--test-cluster"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, ContainsRegex("error +gave up detail=.refusing test-cluster mode"));
}

TEST(AlertRules, AreAcceptedByPromtool) {
  ExpectPromtoolAccepts({"check", "rules", SourcePath("examples/deploy/alerts.yaml")});
}

}  // namespace
}  // namespace nsctl::test
