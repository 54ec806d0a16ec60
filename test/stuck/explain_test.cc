#include "absl/strings/str_join.h"
#include "stuck/stuck_test.h"

namespace nsctl::test {
namespace {

using ExplainCommand = StuckTest;

TEST_F(ExplainCommand, TellsActiveAbsentAndInvalidNamesApart) {
  const std::string ns = NewNamespace("zed");
  const auto report = NsctlJson({"explain", ns, "absent"}, 0);
  EXPECT_EQ(StringAt(report, "/namespaces/0/state"), "absent");
  EXPECT_EQ(StringAt(report, "/namespaces/1/state"), "active");
  EXPECT_EQ(Nsctl({"explain", "../nodes"}).exit_code, 2);
  EXPECT_THAT(Nsctl({"explain"}, Account::kVisitor).err, HasSubstr("cannot list namespaces: 403"));
}

TEST_F(ExplainCommand, NamesTheObjectItsFinalizerAndWhoSetIt) {
  const std::string ns = NewNamespace();
  const Object held = ConfigMap(ns, "held");
  admin().Create(held);
  admin().Patch(held.path() + "?fieldManager=backup-operator",
                boost::json::parse(R"({"metadata": {"finalizers": ["example.com/hold"]}})"));
  admin().Delete(held.path());
  admin().DeleteNamespaces({ns});

  const auto blockers = Blockers(ns, "object_finalizer");
  ASSERT_EQ(blockers.size(), 1U);
  EXPECT_EQ(StringAt(blockers[0], "/name"), "held");
  EXPECT_EQ(StringAt(blockers[0], "/finalizer"), kHold);
  // Before 1.18 the server records no managers.
  if (plane().minor_version() >= 18) {
    EXPECT_EQ(StringAt(blockers[0], "/manager"), "backup-operator");
  }
  EXPECT_EQ(StringAt(blockers[0], "/since"),
            StringAt(admin().Get(held.path()), "/metadata/deletionTimestamp"));
  EXPECT_THAT(Paste(StringAt(blockers[0], "/next_step")).out, HasSubstr("held would lose"));
}

TEST_F(ExplainCommand, NamesTenObjectsOfACauseAndCountsTheRestInEveryNamespace) {
  std::vector<std::string> words = {"explain"};
  for (int i = 0; i < 6; ++i) words.push_back(NewNamespace("many"));
  const std::string& ns = words[3];
  for (const std::string& name : NumberedNames("held", 13)) {
    Terminating(ConfigMap(ns, name).WithFinalizer(kHold));
  }
  admin().DeleteNamespaces({words.begin() + 1, words.end()});
  const auto report = NsctlJson(words, 3);
  for (const auto& explained : report.at("namespaces").as_array()) {
    const bool is_held = StringAt(explained, "/name") == ns;
    ASSERT_EQ(explained.at("blockers").as_array().size(), is_held ? 12U : 1U);
    EXPECT_EQ(explained.at("blockers").at(is_held ? 10 : 0).at("count"), is_held ? 3 : 1);
  }
  EXPECT_THAT(Nsctl({"explain", "--detail"}).out,
              AllOf(HasSubstr("3 more configmaps"), HasSubstr(words[6]),
                    Not(HasSubstr("namespace default"))));
}

TEST_F(ExplainCommand, NamesAPodWithNoKubeletAndForcesNothing) {
  const std::string ns = NewNamespace();
  const Object late =
      Terminating(Pod(ns, "late", "lost").With("/spec/terminationGracePeriodSeconds", 1));
  Terminating(Pod(ns, "slow", "lost").With("/spec/terminationGracePeriodSeconds", 3600));
  const Object warning = MakeObject("v1", "Event", "events", ns, "kill")
                             .With("/type", "Warning")
                             .With("/involvedObject/namespace", ns)
                             .With("/message", "cannot unmount");
  admin().CreateAll({NetworkPolicy(ns, "wall"), warning});
  admin().DeleteNamespaces({ns});

  boost::json::array pods;
  ASSERT_TRUE(WaitFor([&] {
    pods = Blockers(ns, "terminating_pod");
    return StringAt(pods.at(0), "/message").ends_with("overdue");
  }));
  EXPECT_EQ(StringAt(pods[0], "/node"), "lost");
  EXPECT_THAT(StringAt(pods.at(1), "/message"), HasSubstr("of its grace period left"));
  EXPECT_EQ(StringAt(pods[1], "/next_step"), "");
  EXPECT_THAT(StringAt(Blockers(ns, "content").at(0), "/advice"), HasSubstr("once the pods"));
  const std::string cure = StringAt(pods[0], "/next_step");
  EXPECT_THAT(Paste(cure).out, HasSubstr("pods/late would be deleted by force"));
  {
    const ScopedObject node(admin(), NodeWith("lost", "True"));
    admin().Patch(
        warning.path(),
        warning.With("/involvedObject/uid", StringAt(admin().Get(late.path()), "/metadata/uid"))
            .body);
    EXPECT_EQ(StringAt(FirstBlocker(ns), "/next_step"), "");
    EXPECT_EQ(StringAt(FirstBlocker(ns), "/error"), "cannot unmount");
    EXPECT_THAT(Paste(cure + " --yes").err, HasSubstr("node lost is Ready"));
  }
  EXPECT_TRUE(admin().Exists(late.path()));
  const ScopedObject node(admin(), NodeWith("lost", "Unknown"));
  EXPECT_THAT(Nsctl({"explain", ns}).out, HasSubstr("node lost, which is NotReady"));
  EXPECT_EQ(Paste(cure + " --yes").out, ns + ": pods/late deleted\n");
  EXPECT_FALSE(admin().Exists(late.path()));
  EXPECT_TRUE(admin().Exists(Pod(ns, "slow").path()));
}

TEST_F(ExplainCommand, EachOfTheNamespacesOwnFinalizersHasACureThatWorksInAnyOrder) {
  const Object ns =
      Terminating(Namespace(UniqueName("own"))
                      .WithLabel("team", "web")
                      .With("/metadata/finalizers", boost::json::array{kHold, "example.com/second"})
                      .With("/spec/finalizers", boost::json::array{"example.com/spec"}));
  const auto spec = Blockers(ns.name(), "spec_finalizer");
  ASSERT_EQ(spec.size(), 2U);
  EXPECT_THAT(StringAt(spec[0], "/advice"), HasSubstr("controller that added it"));
  EXPECT_THAT(StringAt(spec[1], "/advice"), HasSubstr("The namespace controller clears it"));
  const auto metadata = Blockers(ns.name(), "metadata_finalizer");
  ASSERT_EQ(metadata.size(), 2U);
  EXPECT_EQ(StringAt(metadata[0], "/finalizer"), kHold);
  for (const boost::json::value& blocker : {spec[0], metadata[0], metadata[1]}) {
    EXPECT_EQ(Paste(StringAt(blocker, "/next_step") + " --yes").out,
              "namespace " + ns.name() + " lost " + StringAt(blocker, "/finalizer") + "\n");
  }
  EXPECT_THAT(Nsctl({"unstick", ns.name(), "--finalizer=kubernetes", "--yes"}).out,
              HasSubstr("never removes"));
  EXPECT_EQ(StringAt(admin().Get(ns.path()), "/metadata/labels/team"), "web");
  EXPECT_EQ(PasteSweep(StringAt(spec[1], "/next_step")).exit_code, 0);
  EXPECT_FALSE(admin().Exists(ns.path()));
}

TEST_F(ExplainCommand, NoAdviceTakesWhatAFinalizerMayNeedOrRepeatsWhatJustFailed) {
  const std::string ns = NewNamespace();
  const Object held = ConfigMap(ns, "held").WithFinalizer(kHold);
  const Object needed = Secret(ns, "needed");
  admin().CreateAll({held, needed});
  admin().DeleteNamespaces({ns});
  const std::string sweep = StringAt(FirstBlocker(ns), "/next_step");
  EXPECT_THAT(sweep, HasSubstr("nsctl delete " + Pinned(ns) + " --drain"));
  EXPECT_THAT(StringAt(FirstBlocker(ns), "/advice"), HasSubstr("can reach beyond the namespace"));

  Process pasted(CommandLine({"delete", ns, "--drain"}));
  ASSERT_TRUE(pasted.WaitForOutput("waiting for example.com/hold on 1 object"));
  pasted.Kill();
  const auto blockers = NsctlJson({"explain", ns}, 3).at_pointer("/namespaces/0/blockers");
  ASSERT_EQ(blockers.as_array().size(), 3U);
  for (const auto& blocker : blockers.as_array()) {
    EXPECT_EQ(Paste(StringAt(blocker, "/next_step")).exit_code, 0) << blocker;
  }
  EXPECT_TRUE(admin().Exists(needed.path()));
  EXPECT_THAT(Nsctl({"explain", ns}).out, Not(HasSubstr("kubernetes in spec.finalizers")));

  std::vector<std::string> impatient = CommandLine({"delete", NewNamespace(), "--timeout=2s"});
  impatient.emplace_back("--hold=1h");
  const CommandResult failed = RunCommand(impatient);
  EXPECT_THAT(failed.out, AllOf(HasSubstr("has been terminating"), Not(HasSubstr("nsctl delete"))));

  admin().RemoveFinalizers(held.path());
  EXPECT_EQ(PasteSweep(sweep).exit_code, 0);
}

TEST_F(ExplainCommand, SaysThatAnOperatorWhichLivedInsideCannotComeBack) {
  admin().InstallCrds({Crd("inside.example.com", "Gadget")});
  const std::string ns = NewNamespace();
  const std::string other = NewNamespace();
  const ScopedObject role(admin(), Role("", "gadgeteer", R"([{"apiGroups": ["inside.example.com"],
                                        "resources": ["gadgets"], "verbs": ["update"]}])"));
  const ScopedObject binding(
      admin(), ClusterRoleBinding("gadgeteer", "gadgeteer", "User", "operator")
                   .With("/subjects/0",
                         boost::json::object{
                             {"kind", "ServiceAccount"}, {"name", "operator"}, {"namespace", ns}}));
  for (const std::string& name : {ns, other}) {
    Terminating(CustomObject("inside.example.com", "Gadget", name, "g").WithFinalizer(kHold));
  }
  admin().DeleteNamespaces({ns, other});
  EXPECT_THAT(StringAt(FirstBlocker(ns), "/advice"),
              HasSubstr("as ServiceAccount operator, and cannot come back"));
  EXPECT_EQ(FirstBlocker(other).at("depends_on_itself"), false);
}

TEST_F(ExplainCommand, GivesAReaderOfNamespacesTheRecordedCause) {
  const std::vector<std::string> names = NumberedNames(UniqueName("seen"), 6);
  std::vector<std::string> words = {"delete"};
  for (const std::string& ns : names) {
    admin().Create(Namespace(ns).WithLabel("batch", names[0]));
    admin().Create(ConfigMap(ns, "held").WithFinalizer(kHold));
    words.push_back(ns);
  }
  const Process sweep(CommandLine(words));
  ASSERT_TRUE(WaitFor([&] {
    return std::ranges::all_of(names, [](const std::string& ns) {
      return StringAt(admin().Condition(ns, "NamespaceFinalizersRemaining"), "/status") == "True";
    });
  }));
  const VisitorRights rights(plane(), "reader", R"([{"apiGroups": [""],
      "resources": ["namespaces"], "verbs": ["get", "list"]}])");
  const std::string summary = Nsctl({"explain", "-l", "batch=" + names[0]}, Account::kVisitor).out;
  EXPECT_THAT(summary, AllOf(HasSubstr("1. objects wait for finalizer example.com/hold"),
                             HasSubstr("you may not list")));
  EXPECT_LE(Lines(summary).size(), 15U) << summary;
  const std::string detail = Nsctl({"explain", names[0]}, Account::kVisitor).out;
  EXPECT_THAT(Lines(detail).at(1), HasSubstr("finalizer example.com/hold on 1 object"));
  EXPECT_LE(Lines(detail).size(), 10U) << detail;
}

TEST_F(ExplainCommand, WrapsToATerminalInColourAndItsCommandsStillPaste) {
  const std::string ns = NewNamespace();
  Terminating(ConfigMap(ns, "held").WithFinalizer(kHold));
  admin().DeleteNamespaces({ns});
  const auto on_terminal = [&](const std::string& no_color) {
    const std::string command = absl::StrJoin(CommandLine({"explain", ns}), "' '");
    return RunCommand({"script", "-qec", "stty cols 80 -onlcr; '" + command + "'", "/dev/null"},
                      {.environment = {"TERM=xterm", "NO_COLOR=" + no_color}})
        .out;
  };
  EXPECT_THAT(on_terminal(""), HasSubstr("\x1b[1mnamespace"));
  const std::string plain = on_terminal("1");
  EXPECT_THAT(plain, Not(HasSubstr("\x1b")));
  EXPECT_THAT(Lines(plain), testing::Each(testing::SizeIs(testing::Le(80U))));
  EXPECT_THAT(Paste(plain.substr(plain.find("nsctl unstick"))).out, HasSubstr("held would lose"));
}

TEST_F(ExplainCommand, NamesTypesThatItMayNotList) {
  const std::string ns = NewNamespace();
  admin().Create(Secret(ns, "hidden"));
  admin().DeleteNamespaces({ns});
  const VisitorRights rights(plane(), "peek", R"([{"apiGroups": [""],
      "resources": ["namespaces", "pods"], "verbs": ["get", "list"]}])");
  std::vector<std::string> types;
  for (const auto& blocker : Blockers(ns, "unreadable_type", Account::kVisitor)) {
    types.push_back(StringAt(blocker, "/type"));
  }
  EXPECT_THAT(types, AllOf(testing::Contains("secrets"), Not(testing::Contains("pods"))));
  EXPECT_THAT(Nsctl({"explain", ns}, Account::kVisitor).out,
              AllOf(HasSubstr("you may not list"), Not(HasSubstr("nothing is in its way"))));
}

TEST_F(ExplainCommand, KeepsOddNamesAsTextOnTheTerminalAndInTheShell) {
  const std::string ns = NewNamespace();
  // A role's name may hold almost anything.
  const std::string roles = "/apis/rbac.authorization.k8s.io/v1/namespaces/" + ns + "/roles";
  admin().Create(MakeObject("rbac.authorization.k8s.io/v1", "Role", "roles", ns, "red\x1b[31m ?#")
                     .WithFinalizer(kHold));
  admin().Delete(roles);
  admin().DeleteNamespaces({ns});
  EXPECT_THAT(Nsctl({"explain", ns}).out, AllOf(HasSubstr("red\\x1b"), Not(HasSubstr("\x1b"))));

  const TempDir directory;
  std::string next_step;
  for (const char* name : {"it's $(echo x)", "two\nlines'"}) {
    const auto path = directory.Write(name, ReadFile(plane().Kubeconfig(Account::kAdmin)));
    const CommandResult explained =
        RunCommand({NSCTL_PROGRAM, "explain", ns, "-o", "json", "--kubeconfig=" + path.string()});
    next_step = StringAt(boost::json::parse(explained.out), "/namespaces/0/blockers/0/next_step");
    EXPECT_THAT(Paste(next_step).out, HasSubstr("would lose")) << next_step;
  }
  Paste(next_step + " --yes --audit-file=" + (directory.path() / "audit").string());
  EXPECT_THAT(admin().ListMetadata(roles), IsEmpty());
}

}  // namespace
}  // namespace nsctl::test
