// Preventing, curing and scripting, beside the whole kube-controller-manager.
#include "stuck/on_call.h"

namespace nsctl::test {
namespace {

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

TEST_F(OnCall, FifteenNamespacesStuckForFourCausesTakeOneScreenAndFourCommands) {
  const ScopedObject node(admin(), NodeWith("worker-3", "False"));
  const std::vector<std::string> names = NumberedNames("preview", 15);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Object ns = Namespace(names[i]).WithLabel("previews", "");
    admin().Create(i < 10   ? ns
                   : i < 13 ? ns.WithFinalizer("example.com/dns")
                            : ns.WithLabel("guarded", "old"));
    if (i < 6) admin().Create(ConfigMap(names[i], "backup").WithFinalizer(kHold));
    if (i >= 6 && i < 10) {
      admin().Create(
          Pod(names[i], "web", "worker-3").With("/spec/terminationGracePeriodSeconds", 1));
    }
    // The manager may not have published kube-root-ca.crt yet, and the webhook needs one to guard.
    if (i >= 13) admin().Create(ConfigMap(names[i], "guarded"));
  }
  const ScopedObject webhook(
      admin(),
      DeleteWebhook("old", {{"service", {{"namespace", "uninstalled"}, {"name", "guard"}}}}));
  const std::string dry_delete = ConfigMap(names.back(), "guarded").path() + "?dryRun=All";
  ASSERT_TRUE(WaitFor([&] { return !admin().Send(Method::kDelete, dry_delete).ok(); }));
  admin().DeleteNamespaces(names);
  ASSERT_TRUE(WaitFor([&] {
    return std::ranges::all_of(names, [](const std::string& ns) {
      return !admin().Condition(ns, "NamespaceContentRemaining").is_null();
    });
  }));
  std::string summary;
  ASSERT_TRUE(WaitFor([&] {
    summary = Shell("nsctl explain -l previews").out;
    return summary.find("\n5. ") == std::string::npos &&
           summary.find("2. pods on node worker-3, which is NotReady,") != std::string::npos;
  })) << summary;
  const std::vector<std::string> lines = Lines(summary);
  EXPECT_LE(lines.size(), 24U) << summary;
  EXPECT_THAT(lines, testing::Each(testing::SizeIs(testing::Le(80U))));
  EXPECT_THAT(summary, testing::ContainsRegex("\n1. +6 +[0-9]+[sm] nsctl unstick"));

  {
    // Someone who may read only Namespaces gets what their conditions say.
    const VisitorRights rights(plane(), "reader", R"([{"apiGroups": [""],
        "resources": ["namespaces"], "verbs": ["get", "list"]}])");
    const std::string seen = Nsctl({"explain", "-l", "previews"}, Account::kVisitor).out;
    EXPECT_THAT(seen, AllOf(HasSubstr("1. objects wait for finalizer example.com/hold"),
                            HasSubstr("2. the namespace controller reports pods"),
                            HasSubstr("3. the Namespace itself")));
    EXPECT_THAT(Lines(seen), testing::Contains(HasSubstr("you may not list")).Times(1));
    EXPECT_LE(Lines(seen).size(), 30U) << seen;
    for (const CommandResult& other :
         {Nsctl({"delete", names[0], "--dry-run"}, Account::kVisitor),
          Nsctl({"unstick", names[0], "--finalizer=example.com/hold"}, Account::kVisitor),
          Nsctl({"orphans"}, Account::kVisitor)}) {
      EXPECT_THAT(other.out, AllOf(HasSubstr("you may not list"), Not(HasSubstr("Forbidden"))));
      EXPECT_LE(Lines(other.out).size(), 4U) << other.out;
    }
  }

  const std::vector<std::string> commands = CommandsIn(summary);
  ASSERT_THAT(commands, ElementsAre(HasSubstr(kHold), HasSubstr("worker-3"), HasSubstr("/dns")));
  EXPECT_EQ(Shell(summary.substr(summary.find("kubectl "))).exit_code, 0) << summary;
  for (const std::string& command : commands) {
    EXPECT_EQ(Shell(CommandsIn(Shell(command).out).at(0)).exit_code, 0);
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

}  // namespace
}  // namespace nsctl::test
