// The commands beside the whole kube-controller-manager, with their default flags.
#include "stuck/stuck_test.h"

namespace nsctl::test {
namespace {

class OnCall : public StuckTest {
 protected:
  static void SetUpTestSuite() {
    if (ControlPlane::WhyUnavailable()) return;
    own_plane = std::make_unique<ControlPlane>();
    manager = own_plane->StartControllerManager(StockTuning::kWhole);
  }

  static void TearDownTestSuite() {
    manager.reset();
    own_plane.reset();
  }

  static bool Reports(const std::string& ns, std::string_view condition) {
    return StringAt(admin().Condition(ns, condition), "/status") == "True";
  }

  static CommandResult Shell(const std::string& script) {
    return Paste("set -o pipefail; export KUBECONFIG=" +
                 plane().Kubeconfig(Account::kAdmin).string() + "; " + script);
  }

  static inline std::unique_ptr<Process> manager;
};

TEST_F(OnCall, AnOperatorThatLivesInsideCleansUpUnderDrainUnlessTheNamespaceMayNotGo) {
  admin().InstallCrds({Crd("drain.example.com", "Bucket")});
  const std::string ns = UniqueName("shop");
  admin().Create(Namespace(ns).WithLabel("guarded", "keep"));
  const Object bucket = CustomObject("drain.example.com", "Bucket", ns, "b").WithFinalizer(kHold);
  const Object pod = Pod(ns, "operator");
  const Object secret = Secret(ns, "cloud-key");
  admin().CreateAll({bucket, pod, secret});
  const auto is_due = [&] {
    return !StringAt(admin().Get(bucket.path()), "/metadata/deletionTimestamp").empty();
  };

  if (plane().minor_version() >= 30) {
    const auto may_go = [&] {
      return admin().Send(Method::kDelete, Namespace(ns).path() + "?dryRun=All").ok();
    };
    const DenyingPolicy policy(admin(), "keep", "DELETE", "namespaces", "false");
    ASSERT_TRUE(WaitFor([&] { return !may_go(); }));
    const CommandResult refused = Nsctl({"delete", ns, "--drain"});
    EXPECT_EQ(refused.exit_code, 1);
    EXPECT_THAT(refused.out, HasSubstr("ValidatingAdmissionPolicy 'keep'"));
    EXPECT_FALSE(is_due());
    admin().Patch(Namespace(ns).path(), boost::json::parse(R"({"metadata": {"labels": null}})"));
    ASSERT_TRUE(WaitFor(may_go));
  }

  Process command(CommandLine({"delete", ns, "--drain"}));
  ASSERT_TRUE(command.WaitForOutput("waiting for example.com/hold")) << command.Stdout();
  // The operator's turn: it must still run, and have its Secret.
  ASSERT_TRUE(is_due() && admin().Exists(pod.path()) && admin().Exists(secret.path()));
  EXPECT_TRUE(IsActive(ns));
  admin().RemoveFinalizers(bucket.path());
  EXPECT_EQ(command.Wait(), 0) << command.Stdout() << command.Stderr();
  EXPECT_FALSE(admin().Exists(Namespace(ns).path()));
}

TEST_F(OnCall, ThirtyNamespacesStuckForThreeCausesTakeOneScreenAndThreeCommands) {
  const ScopedObject node(admin(), NodeWith("worker-3", "False"));
  const std::vector<std::string> names = NumberedNames("preview", 30);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string& ns = names[i];
    admin().Create(i < 24 ? Namespace(ns) : Namespace(ns).WithFinalizer("example.com/dns"));
    if (i < 14) {
      admin().Create(ConfigMap(ns, "backup").WithFinalizer(kHold));
    } else if (i < 24) {
      admin().Create(Pod(ns, "web", "worker-3").With("/spec/terminationGracePeriodSeconds", 1));
    }
  }
  admin().DeleteNamespaces(names);
  ASSERT_TRUE(WaitFor([&] {
    return std::ranges::all_of(names, [](const std::string& ns) {
      return !admin().Condition(ns, "NamespaceContentRemaining").is_null();
    });
  }));
  std::string summary;
  ASSERT_TRUE(WaitFor([&] {
    summary = Shell("nsctl explain").out;
    return std::ranges::count(Lines(summary), "") == 3 &&
           summary.find("10: pods on node worker-3, which is NotReady,") != std::string::npos;
  })) << summary;
  const std::vector<std::string> lines = Lines(summary);
  EXPECT_LE(lines.size(), 25U) << summary;
  EXPECT_THAT(lines, testing::Each(testing::SizeIs(testing::Le(100U))));

  std::vector<std::string> commands = lines;
  std::erase_if(commands, [](const std::string& line) { return !line.starts_with("    nsctl "); });
  ASSERT_THAT(commands, ElementsAre(HasSubstr(kHold), HasSubstr("worker-3"), HasSubstr("/dns")));
  for (const std::string& command : commands) {
    EXPECT_THAT(Shell(command).out, HasSubstr("Nothing was changed. Add --yes"));
    EXPECT_EQ(Shell(command + " --yes").exit_code, 0);
  }
  EXPECT_TRUE(admin().WaitUntilGone(names));
}

TEST_F(OnCall, APipelineFromKubectlCanRunAgain) {
  const std::vector<std::string> names = NumberedNames("job", 3);
  for (const std::string& ns : names) admin().Create(Namespace(ns).WithLabel("ci", ""));
  const CommandResult result = Shell(
      "kubectl get ns -l ci -o name | tee saved | nsctl delete - --ignore-not-found &&"
      "kubectl get ns -l ci -o name | nsctl delete - --ignore-not-found &&"
      "nsctl delete - --ignore-not-found <saved && ! nsctl delete - <saved");
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_THAT(Lines(result.out), testing::SizeIs(3));
  EXPECT_THAT(admin().RemainingNamespaces(names), IsEmpty());
}

TEST_F(OnCall, WhoeverMayOnlyDeleteIsToldWhatTheCommandCannotDoOrKnow) {
  const std::string own = NewNamespace("tenant");
  admin().Create(Role(own, "tenant", R"([{"apiGroups": [""], "resources": ["namespaces"],
                                          "verbs": ["get", "delete"]}])"));
  Object binding = ClusterRoleBinding("tenant", "tenant", "User", "visitor");
  admin().Create(
      MakeObject("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings", own, "tenant")
          .With("/subjects", binding.body.at("subjects"))
          .With("/roleRef", binding.body.at("roleRef"))
          .With("/roleRef/kind", "Role"));
  AdminClient visitor(plane().Config(Account::kVisitor));
  ASSERT_TRUE(WaitFor([&] { return visitor.Send(Method::kGet, Namespace(own).path()).ok(); }));
  const CommandResult tenant = Nsctl({"delete", own, "--timeout=0"}, Account::kVisitor);
  EXPECT_EQ(tenant.exit_code, 3);
  EXPECT_THAT(tenant.err, HasSubstr("cannot sweep"));
  EXPECT_THAT(tenant.out, HasSubstr("you may no longer read it"));

  const VisitorRights rights(plane(), "job", R"([{"apiGroups": [""], "resources": ["namespaces"],
                                                  "verbs": ["get", "list", "watch", "delete"]}])");
  const std::string ns = NewNamespace();
  const Object held = ConfigMap(ns, "held").WithFinalizer(kHold);
  admin().Create(held);
  Process job(CommandLine({"delete", ns, "--hold=0"}, Account::kVisitor));
  ASSERT_TRUE(job.WaitForOutput("cannot sweep")) << job.Stderr();
  admin().RemoveFinalizers(held.path());
  EXPECT_EQ(job.Wait(), 0);
}

TEST_F(OnCall, ADeadMetricsApiThatHoldsTheStockControllerIsNamedWithBothCures) {
  const ScopedObject metrics(admin(), ApiService("metrics.k8s.io", "v1beta1", "gone", "metrics"));
  const std::string ns = NewNamespace();
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(WaitFor([&] { return Reports(ns, "NamespaceDeletionDiscoveryFailure"); }));
  const boost::json::value blocker = FirstBlocker(ns);
  EXPECT_EQ(StringAt(blocker, "/name"), "v1beta1.metrics.k8s.io");
  EXPECT_THAT(StringAt(blocker, "/advice"), HasSubstr("delete the APIService"));
  EXPECT_THAT(Nsctl({"explain", ns}).out, Not(HasSubstr("nothing is in its way")));
  EXPECT_EQ(Paste(StringAt(blocker, "/next_step")).exit_code, 0);
  EXPECT_FALSE(admin().Exists(Namespace(ns).path()));
}

}  // namespace
}  // namespace nsctl::test
