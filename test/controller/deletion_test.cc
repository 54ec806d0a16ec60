// What goes, what stays, and what the conditions say meanwhile.
#include "controller/fixture.h"
#include "nsctl/text.h"

namespace nsctl::test {
namespace {

using Deletion = ControllerTest;

TEST_F(Deletion, AHundredNamespacesGoAndTheirNeighbourIsUntouched) {
  const auto names = NumberedNames("burst", 100);
  admin().CreateE2eNamespaces(names);
  admin().CreateE2eNamespaces({"burst"});
  const auto before = ObjectsIn(admin(), {"burst"});
  Start();
  admin().DeleteNamespaces(names);
  ExpectGoneWithoutLeaks(names);
  EXPECT_THAT(before, testing::SizeIs(testing::Ge(14)));
  EXPECT_EQ(ObjectsIn(admin(), {"burst"}), before);
}

TEST_F(Deletion, ABacklogTooLargeToListWholeIsStillConfirmedInGroups) {
  const auto names = NumberedNames("backlog", 300);
  std::vector<Object> namespaces;
  std::vector<Object> content;
  for (const std::string& ns : names) {
    namespaces.push_back(Namespace(ns));
    content.push_back(ConfigMap(ns, "settings"));
  }
  admin().CreateAll(namespaces);
  admin().CreateAll(content);
  admin().DeleteNamespaces(names);
  Start();
  ExpectGoneWithoutLeaks(names);
  const auto events = plane().AuditEvents();
  const auto reads = std::ranges::count_if(events, [](const boost::json::value& event) {
    return StringAt(event, "/verb") == "get" &&
           StringAt(event, "/objectRef/name").starts_with("backlog-");
  });
  EXPECT_LT(reads, 300);
}

TEST_F(Deletion, AFinalizerHoldsItsNamespaceAndAllFiveConditionsSaySo) {
  const std::string ns = NewNamespace();
  const Object held = Deployment(ns, "held").WithFinalizer(kFinalizer);
  admin().CreateAll({held, Pod(ns, "unscheduled")});
  Start();
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(ComesToSay(ns, "NamespaceContentRemaining", "deployments"));
  std::vector<std::string> said;
  const auto object = admin().Get(Namespace(ns).path());
  for (const auto& c : object.at_pointer("/status/conditions").as_array()) {
    said.push_back(StringAt(c, "/type") + " " + StringAt(c, "/status") + " " +
                   StringAt(c, "/reason") + ": " + StringAt(c, "/message"));
  }
  EXPECT_THAT(
      said, ElementsAre(
                "NamespaceDeletionDiscoveryFailure False ResourcesDiscovered: All resources "
                "successfully discovered",
                "NamespaceDeletionGroupVersionParsingFailure False ParsedGroupVersions: All legacy "
                "kube types successfully parsed",
                "NamespaceDeletionContentFailure False ContentDeleted: All content successfully "
                "deleted, may be waiting on finalization",
                "NamespaceContentRemaining True SomeResourcesRemain: Some resources are remaining: "
                "deployments.apps has 1 resource instances",
                "NamespaceFinalizersRemaining True SomeFinalizersRemain: Some content in the "
                "namespace has finalizers remaining: custom.io/finalizer in 1 resource instances"));
  admin().RemoveFinalizers(held.path());
  ExpectGoneWithoutLeaks({ns});
}

TEST_F(Deletion, ANetworkPolicyOutlivesAPodThatAFinalizerHolds) {
  const std::string ns = NewNamespace();
  const Object pod = Pod(ns, "held").WithFinalizer(kFinalizer);
  const Object policy = NetworkPolicy(ns, "deny");
  admin().CreateAll({pod, policy});
  Start();
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(ComesToSay(ns, "NamespaceContentRemaining", "pods. has 1 resource instances"));
  EXPECT_THAT(Message(ns, "NamespaceFinalizersRemaining"), HasSubstr("custom.io/finalizer in 1"));
  EXPECT_NE(Message(ns, "NamespaceDeletionContentFailure"), "");
  EXPECT_NE(StringAt(admin().Get(pod.path()), "/metadata/deletionTimestamp"), "");
  EXPECT_TRUE(admin().Exists(policy.path()));
  admin().RemoveFinalizers(pod.path());
  ExpectGoneWithoutLeaks({ns});
}

TEST_F(Deletion, ARunningPodKeepsItsGracePeriod) {
  const std::string ns = NewNamespace();
  const Object pod = Pod(ns, "running", "node-1");
  const Object policy = NetworkPolicy(ns, "deny");
  admin().CreateAll({pod, policy});
  Start();
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(ComesToSay(ns, "NamespaceContentRemaining", "pods. has 1"));
  EXPECT_EQ(admin().Get(pod.path()).at_pointer("/metadata/deletionGracePeriodSeconds"), 30);
  EXPECT_TRUE(admin().Exists(policy.path()));
  // As the kubelet would.
  admin().Delete(pod.path() + "?gracePeriodSeconds=0");
  ExpectGoneWithoutLeaks({ns});
}

TEST_F(Deletion, ACrdCreatedJustBeforeTheDeletionIsSwept) {
  Start();
  const std::string earlier = NewNamespace();
  admin().DeleteNamespaces({earlier});
  ASSERT_TRUE(admin().WaitUntilGone({earlier}));
  const std::string ns = NewNamespace();
  admin().InstallCrds({Crd("late.example.com", "Widget")});
  admin().Create(CustomObject("late.example.com", "Widget", ns, "blue"));
  admin().DeleteNamespaces({ns});
  ExpectGoneWithoutLeaks({ns});
}

TEST_F(Deletion, ForeignFinalizersAndAllMetadataSurvive) {
  const std::string ns = UniqueName("foreign");
  const Object object =
      Namespace(ns)
          .With("/spec/finalizers", boost::json::array{"kubernetes", "example.com/spec"})
          .With("/metadata/annotations/note", "café \"quoted\"\n")
          .WithFinalizer("example.com/meta")
          .WithLabel("team", "a");
  const auto before = admin().Create(object);
  const Object held = ConfigMap(ns, "held").WithFinalizer(kFinalizer);
  admin().Create(held);
  Start();
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(ComesToSay(ns, "NamespaceContentRemaining", "configmaps"));
  admin().RemoveFinalizers(held.path());
  ASSERT_TRUE(WaitFor([&] { return log_.Count("finished " + ns + ".") == 1; }));
  const auto after = admin().Get(object.path());
  EXPECT_EQ(after.at_pointer("/spec/finalizers"), boost::json::array{"example.com/spec"});
  for (const char* field : {"labels", "annotations", "finalizers"}) {
    EXPECT_EQ(after.at("metadata").at(field), before.at("metadata").at(field));
  }
  EXPECT_EQ(Message(ns, "NamespaceContentRemaining"), "All content successfully removed");
}

TEST_F(Deletion, ANameThatIsRecreatedDuringTheHoldIsUntouched) {
  config_.hold = 2s;
  config_.sweep.early_pods = false;
  Start();
  const std::string ns = NewNamespace();
  admin().DeleteNamespaces({ns});
  auto old = admin().Get(Namespace(ns).path());
  old.at("spec").as_object().clear();
  admin().Put(Namespace(ns).path() + "/finalize", old);
  admin().CreateE2eNamespaces({ns});
  const auto before = ObjectsIn(admin(), {ns});
  // Once this has gone, the first one's hold is over too.
  const std::string later = NewNamespace();
  admin().DeleteNamespaces({later});
  ASSERT_TRUE(admin().WaitUntilGone({later}));
  EXPECT_EQ(ObjectsIn(admin(), {ns}), before);
}

TEST_F(Deletion, ACollectionOfManyPagesGoesPastObjectsThatAreHeld) {
  config_.client.page_size = 10;
  const std::string ns = NewNamespace();
  std::vector<Object> secrets;
  for (const auto& name : NumberedNames("a-held", 12))
    secrets.push_back(Secret(ns, name).WithFinalizer(kFinalizer));
  for (const auto& name : NumberedNames("b-free", 95)) secrets.push_back(Secret(ns, name));
  admin().CreateAll(secrets);
  Start();
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(ComesToSay(ns, "NamespaceContentRemaining", "secrets. has 12 "));
  for (int i = 0; i < 12; ++i) admin().RemoveFinalizers(secrets[i].path());
  ExpectGoneWithoutLeaks({ns});
}

TEST_F(Deletion, ATestClusterFinishesPodsAndBuiltInFinalizersButNoOthers) {
  config_.test_cluster = true;
  const std::string ns = NewNamespace();
  const Object held = PersistentVolumeClaim(ns, "held").WithFinalizer(kFinalizer);
  admin().CreateAll({Pod(ns, "bound", "node-1"), PersistentVolumeClaim(ns, "data"), held});
  Start(Account::kAdmin);
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(ComesToSay(ns, "NamespaceContentRemaining", "persistentvolumeclaims. has 1 "));
  EXPECT_EQ(admin().Get(held.path()).at_pointer("/metadata/finalizers"),
            boost::json::array{kFinalizer});
  admin().RemoveFinalizers(held.path());
  ExpectGoneWithoutLeaks({ns});
}

TEST_F(Deletion, TheExampleThatLinksOnlyTheControllerDeletesItsNamespace) {
  if (!config_.guard_reused_names) GTEST_SKIP() << "it has the default settings";
  const std::string ns = UniqueName("example");
  admin().CreateE2eNamespaces({ns});
  const CommandResult result = RunCommand(
      {NSCTL_EXAMPLE, ns},
      {.environment = {"KUBECONFIG=" + plane().Kubeconfig(Account::kController).string()}});
  EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
  ExpectGoneWithoutLeaks({ns});
}

TEST_F(Deletion, TestClusterModeRefusesALiveNode) {
  config_.test_cluster = true;
  const boost::json::object ready{
      {"type", "Ready"},
      {"status", "True"},
      {"lastHeartbeatTime", text::FormatTimestamp(std::chrono::system_clock::now())}};
  const Object node = MakeObject("v1", "Node", "nodes", "", "alive")
                          .With("/status/conditions", boost::json::array(1, ready));
  admin().Create(node);
  Start(Account::kAdmin);
  EXPECT_THAT(controller_->Wait().ToString(), HasSubstr("node \"alive\" has a fresh heartbeat"));
  admin().Delete(node.path());
}

TEST_F(Deletion, ANodeThatATestCreatesEndsNoTestClusterButAKubeletDoes) {
  config_.test_cluster = true;
  Start(Account::kAdmin);
  const auto delete_one = [&] {
    const std::string ns = UniqueName("test");
    admin().CreateE2eNamespaces({ns});
    admin().DeleteNamespaces({ns});
    ExpectGoneWithoutLeaks({ns});
  };
  delete_one();
  const auto beating_at = [](WallTime time) {
    const boost::json::object ready{
        {"type", "Ready"}, {"status", "True"}, {"lastHeartbeatTime", text::FormatTimestamp(time)}};
    return MakeObject("v1", "Node", "nodes", "", "made")
        .With("/status/conditions", boost::json::array(1, ready));
  };
  const WallTime now = std::chrono::system_clock::now();
  admin().Create(beating_at(now));
  // An idle controller sends only its checks for nodes, of two requests each.
  const std::int64_t before = log_.Count("request");
  ASSERT_TRUE(WaitFor([&] { return log_.Count("request") >= before + 4; }));
  delete_one();

  const Object renewed = beating_at(now + 10s);
  ASSERT_TRUE(admin().Send(Method::kPatch, renewed.path() + "/status", renewed.body).ok());
  EXPECT_THAT(controller_->Wait().ToString(), HasSubstr("node \"made\" has a fresh heartbeat"));
  admin().Delete(renewed.path());
}

}  // namespace
}  // namespace nsctl::test
