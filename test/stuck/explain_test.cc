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
  EXPECT_THAT(Nsctl({"explain"}).out, AllOf(HasSubstr("3 more configmaps"), HasSubstr(words[6]),
                                            Not(HasSubstr("namespace default"))));
}

TEST_F(ExplainCommand, NamesAPodWithNoKubeletAndForcesNothing) {
  const std::string ns = NewNamespace();
  const Object late =
      Terminating(Pod(ns, "late", "lost").With("/spec/terminationGracePeriodSeconds", 1));
  Terminating(Pod(ns, "slow", "lost").With("/spec/terminationGracePeriodSeconds", 3600));
  admin().Create(NetworkPolicy(ns, "wall"));
  admin().DeleteNamespaces({ns});

  boost::json::array pods;
  ASSERT_TRUE(WaitFor([&] {
    pods = Blockers(ns, "terminating_pod");
    return StringAt(pods.at(0), "/message").ends_with("overdue");
  }));
  EXPECT_EQ(StringAt(pods[0], "/node"), "lost");
  EXPECT_THAT(StringAt(pods.at(1), "/message"), HasSubstr("of its grace period left"));
  EXPECT_THAT(StringAt(pods[1], "/next_step"), Not(HasSubstr("--force")));
  EXPECT_THAT(StringAt(Blockers(ns, "content").at(0), "/advice"), HasSubstr("once the pods"));
  EXPECT_TRUE(admin().Exists(late.path()));
  EXPECT_EQ(Paste(StringAt(pods[0], "/next_step")).exit_code, 0);
  EXPECT_FALSE(admin().Exists(late.path()));
}

TEST_F(ExplainCommand, TellsMetadataFinalizersFromSpecFinalizers) {
  const Object ns =
      Terminating(Namespace(UniqueName("own"))
                      .WithFinalizer(kHold)
                      .With("/spec/finalizers", boost::json::array{"example.com/spec"}));
  const auto spec = Blockers(ns.name(), "spec_finalizer");
  ASSERT_EQ(spec.size(), 2U);
  EXPECT_THAT(StringAt(spec[0], "/advice"), HasSubstr("controller that added it"));
  EXPECT_THAT(StringAt(spec[1], "/advice"), HasSubstr("The namespace controller clears it"));
  const auto metadata = Blockers(ns.name(), "metadata_finalizer");
  ASSERT_EQ(metadata.size(), 1U);
  EXPECT_EQ(StringAt(metadata[0], "/finalizer"), kHold);
  EXPECT_EQ(Paste(StringAt(metadata[0], "/next_step")).exit_code, 0);
  EXPECT_THAT(Blockers(ns.name(), "metadata_finalizer"), IsEmpty());
}

TEST_F(ExplainCommand, NamesTypesThatItMayNotList) {
  const std::string ns = NewNamespace();
  admin().Create(Secret(ns, "hidden"));
  admin().DeleteNamespaces({ns});
  const ScopedObject role(
      admin(), MakeObject("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", "", "peek")
                   .With("/rules", boost::json::parse(R"([{"apiGroups": [""],
                       "resources": ["namespaces", "pods"], "verbs": ["get", "list"]}])")));
  const ScopedObject binding(admin(), ClusterRoleBinding("peek", "peek", "User", "visitor"));
  ASSERT_TRUE(WaitFor([&] { return Nsctl({"explain", ns}, Account::kVisitor).exit_code == 3; }));
  EXPECT_THAT(Nsctl({"explain", ns}, Account::kVisitor).out,
              AllOf(HasSubstr("secrets cannot be listed"), Not(HasSubstr("- pods cannot")),
                    Not(HasSubstr("nothing is in its way"))));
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
