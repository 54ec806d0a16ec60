// What the commands advise beside the whole kube-controller-manager, and that following it helps.
#include "absl/cleanup/cleanup.h"
#include "stuck/on_call.h"
#include "support/fence.h"
#include "support/https_mock.h"

namespace nsctl::test {
namespace {

TEST_F(OnCall, WithoutDrainAnOperatorInsideIsWarnedOfAndThenSaidNotToComeBack) {
  admin().InstallCrds({Crd("lost.example.com", "Bucket")});
  const std::string ns = NewNamespace("shop");
  const ScopedObject role(admin(), Role("", ns, R"([{"apiGroups": ["lost.example.com"],
                                        "resources": ["buckets"], "verbs": ["update"]}])"));
  const ScopedObject binding(
      admin(), ClusterRoleBinding(ns, ns, "User", "operator")
                   .With("/subjects/0",
                         boost::json::object{
                             {"kind", "ServiceAccount"}, {"name", "operator"}, {"namespace", ns}}));
  admin().CreateAll({CustomObject("lost.example.com", "Bucket", ns, "b").WithFinalizer(kHold),
                     Pod(ns, "operator")});
  EXPECT_THAT(Nsctl({"delete", ns, "--wait=false"}).err, HasSubstr("--drain prevents that"));

  ASSERT_TRUE(WaitFor([&] { return Reports(ns, "NamespaceFinalizersRemaining"); }));
  const boost::json::value blocker = FirstBlocker(ns);
  EXPECT_THAT(StringAt(blocker, "/advice"), HasSubstr("operator, and cannot come back"));
  EXPECT_EQ(Paste(StringAt(blocker, "/next_step") + " --yes").exit_code, 0);
  EXPECT_TRUE(admin().WaitUntilGone({ns}));
}

TEST_F(OnCall, NoAdviceTakesTheSecretThatOrderKeepsForASlowFinalizer) {
  // The stock controller keeps no order, so here nsctl runs in its place.
  manager.reset();
  manager = plane().StartControllerManager(StockTuning::kAllButNamespaces);
  const absl::Cleanup restore = [] {
    manager.reset();
    manager = plane().StartControllerManager(StockTuning::kWhole);
  };
  const std::string ns = NewNamespace();
  const Object slow = ConfigMap(ns, "database").WithFinalizer(kHold);
  const Object key = Secret(ns, "cloud-key");
  admin().CreateAll({slow, key});
  const Process controller(
      CommandLine({"run", "--order=configmaps,secrets", "--hold=0", "--guard-reused-names=false"}));
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(WaitFor([&] { return Reports(ns, "NamespaceFinalizersRemaining"); }));

  const CommandResult failed = Nsctl({"delete", ns, "--order=configmaps,secrets", "--timeout=1s"});
  EXPECT_THAT(failed.out, AllOf(HasSubstr("cloud-key"), Not(HasSubstr("nsctl delete"))));
  const boost::json::value report = NsctlJson({"explain", ns}, 3);
  for (const auto& blocker : report.at_pointer("/namespaces/0/blockers").as_array()) {
    EXPECT_EQ(Paste(StringAt(blocker, "/next_step")).exit_code, 0) << blocker;
  }
  EXPECT_TRUE(admin().Exists(key.path()) && admin().Exists(slow.path()));
  admin().RemoveFinalizers(slow.path());
  EXPECT_TRUE(admin().WaitUntilGone({ns}));
}

TEST_F(OnCall, AWebhookThatDeniesTheFinalizeOrIsDeadAndGuardsNamespacesComesFirst) {
  const HttpsMock mock([](const MockRequest& review) { return AdmissionReply(review, "not yet"); });
  const auto guard = [](const std::string& ns, const char* resource,
                        const boost::json::value& config) {
    return DeleteWebhook(ns, config)
        .With("/webhooks/0/rules/0/operations/0", "UPDATE")
        .With("/webhooks/0/rules/0/resources/0", resource);
  };
  const auto refuses = [](const std::string& ns, const std::string& subresource) {
    const std::string path = Namespace(ns).path();
    return admin()
               .Send(Method::kPut, path + subresource + "?dryRun=All", admin().Get(path))
               .body.find("guard.example.com") != std::string::npos;
  };
  const std::vector<std::string> names = {"denied", "unanswered"};
  admin().CreateAll(
      {Namespace("denied").WithLabel("guarded", "denied"),
       Namespace("unanswered").WithLabel("guarded", "unanswered").WithFinalizer(kHold)});
  const boost::json::object gone{{"service", {{"namespace", "uninstalled"}, {"name", "guard"}}}};
  const ScopedObject denying(admin(),
                             guard("denied", "namespaces/finalize", mock.WebhookClientConfig()));
  const ScopedObject dead(admin(), guard("unanswered", "namespaces", gone));
  ASSERT_TRUE(WaitFor([&] { return refuses("denied", "/finalize") && refuses("unanswered", ""); }));
  admin().DeleteNamespaces(names);

  for (const std::string& ns : names) {
    // The stock controller has emptied it.
    ASSERT_TRUE(WaitFor(
        [&] { return !admin().Condition(ns, "NamespaceDeletionContentFailure").is_null(); }));
    const boost::json::value blocker = FirstBlocker(ns);
    EXPECT_EQ(StringAt(blocker, "/name"), "guard-" + ns) << blocker;
    const std::string exempt = "sed -i 's/guarded: .*/guarded: other/'";
    EXPECT_EQ(Paste(StringAt(blocker, "/next_step"), exempt).exit_code, 0);
  }
  ASSERT_TRUE(WaitFor([&] { return !refuses("unanswered", ""); }));
  const auto own = Blockers("unanswered", "metadata_finalizer");
  EXPECT_EQ(Paste(StringAt(own, "/0/next_step") + " --yes").exit_code, 0);
  EXPECT_TRUE(admin().WaitUntilGone(names));
}

TEST_F(OnCall, TwoAbandonedFinalizersOnTheNamespaceGoInEitherOrderWithARecordEach) {
  const std::vector<std::string> names = NumberedNames("abandoned", 2);
  for (const std::string& ns : names) {
    Terminating(Namespace(ns).With("/metadata/finalizers",
                                   boost::json::array{"example.com/dns", "example.com/mirror"}));
  }
  const TempDir directory;
  const std::string audit = directory.path() / "audit";
  for (const std::string& ns : names) {
    ASSERT_TRUE(WaitFor(
        [&] { return StringAt(admin().Get(Namespace(ns).path()), "/spec/finalizers/0").empty(); }));
    boost::json::array blockers = Blockers(ns, "metadata_finalizer");
    ASSERT_EQ(blockers.size(), 2U);
    if (ns == names[1]) std::swap(blockers[0], blockers[1]);
    for (const boost::json::value& blocker : blockers) {
      EXPECT_EQ(Paste(StringAt(blocker, "/next_step") + " --yes --audit-file=" + audit).exit_code,
                0);
      const auto record = boost::json::parse(Lines(ReadFile(audit)).back());
      EXPECT_EQ(StringAt(record, "/object/name"), ns);
      EXPECT_EQ(record.at("finalizer"), blocker.at("finalizer"));
    }
  }
  EXPECT_TRUE(admin().WaitUntilGone(names));
}

// Here the garbage collector races nsctl for the finalizer. DeleteCommand has the case without one.
TEST_F(OnCall, OnATestClusterANamespaceDeletedInTheForegroundGoes) {
  const std::string ns = UniqueName("foreground");
  admin().Create(Namespace(ns).WithLabel("batch", ns));
  admin().Create(ConfigMap(ns, "content"));
  Process controller(CommandLine({"run", "--test-cluster", "--namespace-selector=batch=" + ns}));
  ASSERT_TRUE(controller.WaitForOutput("watching namespaces")) << controller.Stderr();
  admin().Delete(Namespace(ns).path() + "?propagationPolicy=Foreground");
  EXPECT_TRUE(admin().WaitUntilGone({ns})) << controller.Stderr();
  EXPECT_THAT(ObjectsIn(admin(), {ns}), IsEmpty());
}

TEST_F(OnCall, WhoeverMayOnlyDeleteIsToldWhatTheCommandCannotDoOrKnow) {
  const std::string own = NewNamespace("tenant");
  MakeTenantOf(own, R"("get", "delete")");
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
  EXPECT_TRUE(job.WaitForOutput("s; waiting for the cluster's controller")) << job.Stderr();
  EXPECT_THAT(job.Stderr(), Not(HasSubstr("is forbidden")));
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
  EXPECT_THAT(StringAt(blocker, "/advice"), HasSubstr("nsctl fence --apply"));
  if (plane().minor_version() < 30) return;
  const ScopedFence fence(plane());
  EXPECT_EQ(Paste(StringAt(blocker, "/next_step")).exit_code, 0);
  EXPECT_FALSE(admin().Exists(Namespace(ns).path()));
}

}  // namespace
}  // namespace nsctl::test
