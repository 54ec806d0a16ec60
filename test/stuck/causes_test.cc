// The cause is read from the cluster, and the cure that lets a clean-up run comes first. Each case
// names the public reports that its set-up is drawn from.
#include "absl/strings/escaping.h"
#include "stuck/on_call.h"
#include "support/https_mock.h"

namespace nsctl::test {
namespace {

constexpr const char* kLoadBalancerCleanup = "service.kubernetes.io/load-balancer-cleanup";

// No controller runs here, so nothing releases what a case sets up.
class Causes : public StuckTest {
 protected:
  static void Warn(const Object& about, const std::string& message, const std::string& time) {
    const std::string ns = StringAt(about.body, "/metadata/namespace");
    admin().Create(MakeObject("v1", "Event", "events", ns, UniqueName("warning"))
                       .With("/type", "Warning")
                       .With("/message", message)
                       .With("/lastTimestamp", time)
                       .With("/involvedObject", {{"namespace", ns}, {"uid", UidOf(about)}}));
  }
};

boost::json::value BlockerNamed(const boost::json::array& blockers, const std::string& name) {
  for (const boost::json::value& blocker : blockers) {
    if (StringAt(blocker, "/name") == name) return blocker;
  }
  ADD_FAILURE() << "no blocker is named " << name << " in " << blockers;
  return nullptr;
}

MATCHER_P(WaitsOnlyFor, object, "") {
  return StringAt(arg, "/message").ends_with(std::string("; it waits for ") + object) &&
         StringAt(arg, "/next_step").empty();
}

MATCHER(WaitsForNothing, "") {
  return StringAt(arg, "/advice").find("Nothing here holds it") != std::string::npos &&
         StringAt(arg, "/next_step").starts_with("nsctl unstick");
}

// cloud-provider-aws#566 and kubernetes#100855.
TEST_F(Causes, ALoadBalancerIsAThirdPartysAndItsLatestWarningIsQuoted) {
  const std::string ns = NewNamespace();
  const Object service = HeadlessService(ns, "web").WithFinalizer(kLoadBalancerCleanup);
  admin().Create(service);
  EXPECT_EQ(NsctlJson({"delete", ns, "--dry-run"}, 0).at("finalizers").at(kLoadBalancerCleanup), 1);
  {
    Process drain(CommandLine({"delete", ns, "--drain"}));
    ASSERT_TRUE(WaitFor([&] { return IsTerminating(service); }));
    Warn(service, "AccessDenied", "2020-01-02T00:00:00Z");
    Warn(service, "no nodes are available", "2020-01-01T00:00:00Z");
    EXPECT_TRUE(drain.WaitForOutput("on 1 object (AccessDenied)")) << drain.Stderr();
  }
  EXPECT_THAT(Nsctl({"delete", ns, "--dry-run"}).out, HasSubstr("(AccessDenied)"));
  EXPECT_THAT(Nsctl({"delete", ns, "--wait=false"}).err, HasSubstr("(AccessDenied)"));

  const boost::json::value blocker = FirstBlocker(ns);
  EXPECT_EQ(StringAt(blocker, "/error"), "AccessDenied");
  EXPECT_THAT(StringAt(blocker, "/advice"),
              testing::ContainsRegex("cloud controller manager.*Mend.*leave the load balancer"));
  // A test cluster has no cloud, so there it is still taken off.
  EXPECT_EQ(Nsctl({"delete", ns, "--test-cluster"}).exit_code, 0);
}

// ingress-gce#1720; kueue#6919, where the pod's old warning is not the cause.
TEST_F(Causes, AnyHeldObjectsWarningIsQuotedButNotOneFromAPodsLife) {
  const std::string ns = NewNamespace();
  const Object group =
      Terminating(ConfigMap(ns, "group").WithFinalizer("networking.gke.io/neg-finalizer"));
  const Object unlucky = Terminating(Pod(ns, "unlucky").WithFinalizer(kHold));
  const Object failing = Terminating(Pod(ns, "failing").WithFinalizer(kHold));
  Warn(group, "in use by a backend", "2020-01-01T00:00:00Z");
  Warn(unlucky, "probe failed", "2020-01-01T00:00:00Z");
  Warn(failing, "cannot deregister", "2100-01-01T00:00:00Z");
  admin().DeleteNamespaces({ns});
  const boost::json::array blockers = Blockers(ns, "object_finalizer");
  EXPECT_EQ(StringAt(BlockerNamed(blockers, "group"), "/error"), "in use by a backend");
  EXPECT_THAT(StringAt(BlockerNamed(blockers, "group"), "/advice"), HasSubstr("endpoint groups"));
  EXPECT_EQ(StringAt(BlockerNamed(blockers, "unlucky"), "/error"), "");
  EXPECT_EQ(StringAt(BlockerNamed(blockers, "failing"), "/error"), "cannot deregister");
}

// external-snapshotter#1305 and #1112, and external-provisioner#1507.
TEST_F(Causes, TheStorageSidecarsFinalizersNameWhatTheyWaitFor) {
  InstallSnapshotCrds(admin());
  const std::string ns = NewNamespace();
  const auto snapshot = [&](const char* name) {
    return CustomObject(kSnapshotGroup, "VolumeSnapshot", ns, name);
  };
  const Object source =
      PersistentVolumeClaim(ns, "source")
          .WithFinalizer("snapshot.storage.kubernetes.io/pvc-as-source-protection");
  const Object of_source =
      snapshot("broken").With("/spec/source/persistentVolumeClaimName", "source");
  admin().CreateAll(
      {source, of_source,
       of_source.With("/metadata/name", "ready").With("/status/readyToUse", true),
       PersistentVolumeClaim(ns, "restored")
           .With("/spec/dataSource",
                 {{"apiGroup", kSnapshotGroup}, {"kind", "VolumeSnapshot"}, {"name", "read"}})});
  admin().Patch(source.path(), source.body);
  admin().Delete(source.path());
  Terminating(snapshot("read").WithFinalizer(
      "snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection"));
  Terminating(
      snapshot("forgotten")
          .WithFinalizer("provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection"));
  const Object bound = Terminating(snapshot("bound").WithFinalizer(
      "snapshot.storage.kubernetes.io/volumesnapshot-bound-protection"));
  const ScopedObject content(admin(), SnapshotContent(ns, "Delete", ns, "bound", UidOf(bound))
                                          .With("/status/error/message", "snapshot has clones"));
  admin().DeleteNamespaces({ns});

  const boost::json::array blockers = Blockers(ns, "object_finalizer");
  EXPECT_THAT(BlockerNamed(blockers, "source"),
              WaitsOnlyFor("volumesnapshots.snapshot.storage.k8s.io/broken"));
  EXPECT_THAT(BlockerNamed(blockers, "read"), WaitsOnlyFor("persistentvolumeclaims/restored"));
  EXPECT_THAT(BlockerNamed(blockers, "forgotten"), WaitsForNothing());
  EXPECT_EQ(StringAt(BlockerNamed(blockers, "bound"), "/error"), "snapshot has clones");
}

// dra-driver-nvidia-gpu#725: the claim is reserved for a pod that has gone.
TEST_F(Causes, ADeviceClaimAndAJobsPodWaitOnlyForPodsThatHaveNotStopped) {
  admin().InstallCrds({Crd("devices.example.com", "Claim")});
  const std::string ns = NewNamespace();
  const Object pod =
      Terminating(Pod(ns, "job", "node-1").WithFinalizer("batch.kubernetes.io/job-tracking"));
  const auto claim = [&](const char* name, const std::string& consumer) {
    return Terminating(CustomObject("devices.example.com", "Claim", ns, name)
                           .WithFinalizer("resource.kubernetes.io/delete-protection")
                           .With("/status/reservedFor",
                                 boost::json::array{boost::json::object{{"uid", consumer}}}));
  };
  claim("zombie", "of-a-pod-that-has-gone");
  claim("used", UidOf(pod));
  admin().DeleteNamespaces({ns});
  boost::json::array blockers = Blockers(ns, "object_finalizer");
  EXPECT_THAT(BlockerNamed(blockers, "job"), WaitsOnlyFor("pods/job"));
  EXPECT_THAT(BlockerNamed(blockers, "used"), WaitsOnlyFor("pods/job"));
  // `unstick` would release the other one too.
  EXPECT_EQ(StringAt(BlockerNamed(blockers, "zombie"), "/next_step"), "");

  admin().Patch(pod.path() + "/status", boost::json::parse(R"({"status": {"phase": "Failed"}})"));
  admin().Delete(pod.path() + "?gracePeriodSeconds=0");
  blockers = Blockers(ns, "object_finalizer");
  EXPECT_THAT(blockers, AllOf(testing::SizeIs(3), testing::Each(WaitsForNothing())));
  admin().RemoveFinalizers(pod.path());
}

// tofu-controller#1500 and kubernetes#77086.
TEST_F(Causes, AForegroundDeletionNamesTheDependentThatBlocksIt) {
  const Object home = Namespace(UniqueName("foreground"))
                          .With("/spec/finalizers", boost::json::array{"foregroundDeletion"});
  const std::string ns = home.name();
  admin().Create(home);
  const Object owner = ConfigMap(ns, "owner");
  admin().Create(owner);
  const Object blocking = OwnedBy(Secret(ns, "blocking"), owner)
                              .With("/metadata/ownerReferences/0/blockOwnerDeletion", true);
  admin().CreateAll({blocking, OwnedBy(Secret(ns, "harmless"), owner)});
  admin().Delete(owner.path() + "?propagationPolicy=Foreground");
  admin().DeleteNamespaces({ns});
  EXPECT_THAT(FirstBlocker(ns), WaitsOnlyFor("secrets/blocking"));
  admin().Delete(blocking.path());
  EXPECT_THAT(FirstBlocker(ns), WaitsForNothing());
  EXPECT_THAT(StringAt(Blockers(ns, "spec_finalizer"), "/0/advice"),
              HasSubstr("nothing will clear it"));
}

// kubevirt#18936, with a certificate for the wrong name in place of an expired one. The health
// check verifies neither, so the APIService stays Available.
TEST_F(Causes, AnApiWithABadCertificateIsAskedForItsError) {
  const HttpsMock mock([](const MockRequest&) { return MockReply{.body = "{}"}; });
  const std::string ns = NewNamespace();
  admin().DeleteNamespaces({ns});
  const ScopedObject service(admin(), LoopbackService("default", ns));
  {
    const Object api = ApiService("tls.example.com", "v1", "default", ns, mock.port())
                           .With("/spec/insecureSkipTLSVerify", false)
                           .With("/spec/caBundle", absl::Base64Escape(mock.certificate_pem()));
    const ScopedObject exists(admin(), api);
    ASSERT_TRUE(WaitFor([&] {
      return StringAt(admin().Get(api.path()), "/status/conditions/0/status") == "True";
    }));
    std::string error;
    EXPECT_TRUE(WaitFor([&] {
      error = StringAt(Blockers(ns, "dead_api"), "/0/error");
      return error.find("x509: certificate") != std::string::npos;
    })) << error;
  }
  EXPECT_TRUE(WaitFor([&] { return Blockers(ns, "dead_api").empty(); }));
}

TEST_F(OnCall, AClaimWaitsForJustThePodsThatItsRealControllerWaitsFor) {
  const std::string ns = NewNamespace();
  const auto user = [&](const char* name, const char* node, const char* claim) {
    return Pod(ns, name, node)
        .WithFinalizer(kHold)
        .With("/spec/volumes",
              boost::json::array{
                  {{"name", "data"}, {"persistentVolumeClaim", {{"claimName", claim}}}}});
  };
  const std::vector<Object> pods = {user("scheduled", "node-1", "data"),
                                    user("pending", "", "data"), user("other", "node-1", "spare")};
  admin().CreateAll(pods);
  const Object claim = Terminating(PersistentVolumeClaim(ns, "data"));
  admin().DeleteNamespaces({ns});
  EXPECT_THAT(BlockerNamed(Blockers(ns, "object_finalizer"), "data"),
              WaitsOnlyFor("pods/scheduled"));
  for (const Object& pod : pods) {
    admin().Delete(pod.path() + "?gracePeriodSeconds=0");
    admin().RemoveFinalizers(pod.path());
    EXPECT_TRUE(WaitFor([&] { return !admin().Exists(claim.path()); }));
  }
}

// KEP-5080 and kueue#4150, where a pod is released once its owner is deleted; and kueue#5130, where
// it is released once an object that it owns is.
TEST_F(OnCall, APodThatWaitsForWhatWaitsForPodsIsADeadlockThatADrainEnds) {
  if (plane().minor_version() < 34)
    GTEST_SKIP() << "the stock controller may not delete pods first";
  admin().InstallCrds({Crd("deadlock.example.com", "Group")});
  const std::vector<std::string> names = {NewNamespace("owned"), NewNamespace("owning")};
  std::vector<Object> groups;
  std::vector<Object> pods;
  for (const std::string& ns : names) {
    groups.push_back(CustomObject("deadlock.example.com", "Group", ns, "g").WithFinalizer(kHold));
    pods.push_back(Pod(ns, "member").WithFinalizer(kHold));
  }
  admin().CreateAll({groups[0], pods[1]});
  admin().CreateAll({OwnedBy(pods[0], groups[0]), OwnedBy(groups[1], pods[1])});
  admin().DeleteNamespaces(names);
  ASSERT_TRUE(WaitFor([&] { return std::ranges::all_of(pods, IsTerminating); }));
  EXPECT_THAT(Nsctl({"explain", names[0], names[1]}).out,
              testing::ContainsRegex(
                  "their owners wait for the pods.*--drain.*no clean-up: nsctl unstick"));

  for (std::size_t index = 0; index < names.size(); ++index) {
    const boost::json::value blocker = FirstBlocker(names[index]);
    EXPECT_THAT(StringAt(blocker, "/message"),
                AllOf(HasSubstr("deadlock"), HasSubstr("groups.deadlock.example.com/g")));
    EXPECT_THAT(Paste(StringAt(blocker, "/last_resort")).out, HasSubstr("member would lose"));
    EXPECT_THAT(StringAt(blocker, "/next_step"),
                testing::StartsWith("nsctl delete " + Pinned(names[index]) + " --drain"));
    Process drain(CommandLine({"delete", Pinned(names[index]), "--drain", "--wait=false"}));
    // The operator's turn.
    ASSERT_TRUE(WaitFor([&] { return IsTerminating(groups[index]); })) << drain.Stderr();
    admin().RemoveFinalizers(pods[index].path());
    admin().RemoveFinalizers(groups[index].path());
    EXPECT_EQ(drain.Wait(), 0) << drain.Stdout();
  }
  EXPECT_TRUE(admin().WaitUntilGone(names));
}

TEST_F(OnCall, ACallerWhoseAccountGoesWithTheNamespaceIsToldSo) {
  const std::string ns = NewNamespace("ci");
  const Object account = MakeObject("v1", "ServiceAccount", "serviceaccounts", ns, "job");
  const Object held = ConfigMap(ns, "held").WithFinalizer(kHold);
  admin().CreateAll({account, held});
  const ScopedObject binding(admin(), ClusterRoleBinding(ns, "cluster-admin", "User",
                                                         "system:serviceaccount:" + ns + ":job"));
  ClusterConfig cluster = plane().Config(Account::kVisitor);
  cluster.bearer_token = StringAt(
      admin()
          .Send(Method::kPost, account.path() + "/token", {{"spec", boost::json::object()}})
          .Json(),
      "/status/token");
  ASSERT_TRUE(WaitFor([&] { return AdminClient(cluster).Send(Method::kGet, held.path()).ok(); }));
  const TempDir directory;
  std::vector<std::string> words = CommandLine({"delete", ns});
  words.back() = "--kubeconfig=" + directory.Write("config", KubeconfigText(cluster)).string();
  Process command(words);
  ASSERT_TRUE(
      WaitFor([&] { return AdminClient(cluster).Send(Method::kGet, "/api").status == 401; }));
  admin().Patch(held.path(), held.WithLabel("news", "").body);
  EXPECT_TRUE(command.WaitForOutput("no longer accepts your credential")) << command.Stderr();
  EXPECT_TRUE(command.WaitForOutput("as your credential is refused")) << command.Stderr();
  EXPECT_THAT(command.Stderr(), Not(HasSubstr("an API that is down")));
  admin().RemoveFinalizers(held.path());
}

}  // namespace
}  // namespace nsctl::test
