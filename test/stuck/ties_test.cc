// What hangs on a namespace, beside the whole kube-controller-manager.
#include <deque>
#include <future>

#include "nsctl/controller.h"
#include "nsctl/delete.h"
#include "stuck/on_call.h"

namespace nsctl::test {
namespace {

std::vector<std::string> TiesIn(const boost::json::value& ties, const std::string& ns) {
  std::vector<std::string> found;
  for (const boost::json::value& tie : ties.as_array()) {
    if (StringAt(tie, "/inside/namespace") != ns) continue;
    found.push_back(StringAt(tie, "/fate") + " " + StringAt(tie, "/kind") + " " +
                    StringAt(tie, "/object/name"));
  }
  return found;
}

// kind#3308, and the same through an object in between.
TEST_F(OnCall, NoPathDeletesANamespaceThatWouldTakeAProtectedOneWithIt) {
  const Object parent = Namespace(UniqueName("parent")).WithLabel("batch", "parents");
  const Object grandparent = Namespace(UniqueName("grandparent")).WithLabel("batch", "parents");
  admin().CreateAll({parent, grandparent});
  const ClusterConfig cluster = plane().Config(Account::kAdmin);
  const DeletionPlan earlier = PlanDeletion(cluster, {.names = {parent.name()}}).value();
  const Object between = OwnedBy(Role("", grandparent.name(), "[]"), grandparent);
  admin().Create(between);
  admin().CreateAll(
      {OwnedBy(Namespace("prod-child"), parent), OwnedBy(Namespace("prod-far"), between)});

  const std::string guard = "--protected-namespaces=prod-*";
  for (const Object& owner : {parent, grandparent}) {
    const CommandResult refused = Nsctl({"delete", owner.name(), guard});
    EXPECT_EQ(refused.exit_code, 1);
    EXPECT_THAT(refused.err, HasSubstr("would take namespace prod-"));
  }
  EXPECT_THAT(Nsctl({"delete", "-l", "batch=parents", "-y", "--skip-protected", guard}).err,
              HasSubstr("is skipped: it would take namespace prod-far with it"));
  const ControllerConfig config{.only_requested = true, .protected_namespaces = {"prod-*"}};
  EXPECT_TRUE(absl::IsFailedPrecondition(DeleteNamespaces(cluster, earlier, {config}).status()));
  std::promise<absl::Status> answer;
  const auto controller = Controller::Start(cluster, config);
  const Handle call = (*controller)->Delete({grandparent.name()}, {}, [&](const auto& result) {
    answer.set_value(result.status());
  });
  EXPECT_TRUE(absl::IsFailedPrecondition(answer.get_future().get()));
  EXPECT_TRUE(IsActive(parent.name()) && IsActive(grandparent.name()));

  EXPECT_THAT(TiesIn(NsctlJson({"delete", grandparent.name(), "--dry-run"}, 0).at("ties"),
                     grandparent.name()),
              ElementsAre("goes dependent " + between.name(), "goes dependent prod-far"));
  // With another owner that lives, it stays.
  admin().Patch(Namespace("prod-child").path(),
                OwnedBy(OwnedBy(Namespace("prod-child"), parent), grandparent).body);
  EXPECT_EQ(Nsctl({"delete", parent.name(), guard, "--dry-run"}).exit_code, 0);
}

// istio#11362, kubernetes#89098, multi-tenancy#1276, pkg#2044 of Knative and trident#474.
TEST_F(OnCall, WhatBreaksOrStaysIsToldBeforeTheDeleteAndCuredAfterIt) {
  const std::string ns = NewNamespace("mesh");
  const Object victim = Pod(UniqueName("app"), "web");
  const std::string app = StringAt(victim.body, "/metadata/namespace");
  admin().Create(Namespace(app).WithLabel("guarded", app));
  const boost::json::object service{{"service", {{"namespace", ns}, {"name", "hook"}}}};
  const ScopedObject injector(admin(), DeleteWebhook(app, service)
                                           .With("/webhooks/0/rules/0/operations/0", "CREATE")
                                           .With("/webhooks/0/rules/0/resources/0", "pods"));
  const ScopedObject lenient(
      admin(), DeleteWebhook("lenient", {{"url", "https://hook." + ns + ".svc:8443/x"}})
                   .With("/webhooks/0/failurePolicy", "Ignore"));
  const ScopedObject owned(admin(), OwnedBy(DeleteWebhook("owned", service), Namespace(ns)));
  const Object shared =
      ClusterRoleBinding(ns, "view", "User", "x")
          .With("/subjects", boost::json::array{
                                 {{"kind", "User"}, {"name", "someone"}},
                                 {{"kind", "ServiceAccount"}, {"name", "robot"}, {"namespace", ns}},
                                 {{"kind", "Group"}, {"name", "system:serviceaccounts:" + ns}}});
  const ScopedObject binding(admin(), shared);
  const ScopedObject crd(
      admin(),
      Crd("mesh.example.com", "Route")
          .With("/spec/conversion", {{"strategy", "Webhook"},
                                     {"webhook",
                                      {{"clientConfig", service},
                                       {"conversionReviewVersions", boost::json::array{"v1"}}}}}));
  const Object settings = ConfigMap(ns, "settings");
  admin().Create(settings);
  const ScopedObject role(admin(), OwnedBy(Role("", "of-" + ns, "[]"), settings));
  std::vector<std::string> left = {"breaks webhook guard-" + app,
                                   "breaks conversion_webhook routes.mesh.example.com",
                                   "stays webhook guard-lenient", "stays binding " + ns};
  std::optional<DenyingPolicy> policy;
  if (plane().minor_version() >= 30) {
    policy.emplace(admin(), ns, "CREATE", "secrets", "true",
                   R"({"name": "settings", "namespace": ")" + ns + "\"}");
    left.push_back("breaks policy_parameter " + ns);
  }

  const CommandResult deleted = Nsctl({"delete", ns, "--wait=false", "--log-level=debug"});
  const std::string before = deleted.err.substr(0, deleted.err.find("DELETE "));
  EXPECT_THAT(before, AllOf(HasSubstr("1 namespace chosen in context test at https://127.0.0.1:"),
                            HasSubstr("without it refuses to create pods"),
                            HasSubstr("goes: validatingwebhookconfigurations/guard-owned"),
                            HasSubstr("/of-" + ns + " is owned by ConfigMap"),
                            HasSubstr("grants view to account " + ns + "/robot")));
  EXPECT_THAT(TiesIn(NsctlJson({"explain", ns}, 3).at_pointer("/namespaces/0/ties"), ns),
              testing::IsSupersetOf(left));
  ASSERT_TRUE(admin().WaitUntilGone({ns}));
  ASSERT_TRUE(WaitFor([&] { return !admin().Exists(DeleteWebhook("owned", service).path()); }));

  const auto dangling = NsctlJson({"orphans", "--delete", "--yes"}, 3).at("dangling");
  ASSERT_THAT(TiesIn(dangling, ns), testing::UnorderedElementsAreArray(left));
  const auto may_create = [&] {
    return admin().Send(Method::kPost, victim.collection + "?dryRun=All", victim.body).ok();
  };
  EXPECT_FALSE(may_create());
  for (const boost::json::value& tie : dangling.as_array()) {
    if (StringAt(tie, "/inside/namespace") != ns) continue;
    const CommandResult cured = Paste(StringAt(tie, "/next_step"));
    EXPECT_EQ(cured.exit_code, 0) << tie << cured.err;
  }
  EXPECT_TRUE(WaitFor(may_create));
  EXPECT_EQ(admin().Get(shared.path()).at("subjects").as_array().size(), 1U);
  EXPECT_THAT(TiesIn(boost::json::parse(Nsctl({"orphans", "-o", "json"}).out).at("dangling"), ns),
              IsEmpty());
}

// zero-to-jupyterhub-k8s#860 and external-provisioner#330; here a StatefulSet uses the claim.
TEST_F(OnCall, EachVolumesFateIsToldAndADrainReleasesAClaimWhileItsSecretExists) {
  const std::string ns = NewNamespace("disks");
  const Object key = Secret(ns, "key");
  admin().Create(key);
  const auto volume = [&](const std::string& name, const char* policy) {
    const Object claim = PersistentVolumeClaim(ns, name).With("/spec/volumeName", name);
    return CsiVolume(name, policy, ns, name, StringAt(admin().Create(claim), "/metadata/uid"));
  };
  const Object keyed = volume("keyed", "Delete").With("/spec/storageClassName", "keyed");
  const ScopedObject storage_class(
      admin(), MakeObject("storage.k8s.io/v1", "StorageClass", "storageclasses", "", "keyed")
                   .With("/provisioner", "disk.example.com")
                   .With("/parameters",
                         {{"csi.storage.k8s.io/provisioner-secret-namespace", "${pvc.namespace}"},
                          {"csi.storage.k8s.io/provisioner-secret-name", "key"}}));
  admin().Create(keyed);
  const ScopedObject kept(admin(), volume("kept", "Retain"));
  const ScopedObject plain(admin(), volume("plain", "Delete"));
  const Object pod = Pod(ns, "db").With(
      "/spec/volumes",
      boost::json::parse(R"([{"name": "data", "persistentVolumeClaim": {"claimName": "keyed"}}])"));
  Object set = Deployment(ns, "db")
                   .With("/kind", "StatefulSet")
                   .With("/spec/serviceName", "db")
                   .With("/spec/template/spec", pod.body.at("spec"));
  set.collection = absl::StrReplaceAll(set.collection, {{"deployments", "statefulsets"}});
  admin().Create(set);
  ASSERT_TRUE(WaitFor([&] { return admin().Exists(Pod(ns, "db-0").path()); }));
  EXPECT_THAT(TiesIn(NsctlJson({"delete", ns, "--dry-run"}, 0).at("ties"), ns),
              ElementsAre("goes volume keyed", "goes volume plain", "breaks volume_secret keyed",
                          "stays volume kept"));

  Process command(CommandLine({"delete", ns, "--drain", "--wait=false"}));
  ASSERT_TRUE(command.WaitForOutput("waiting for volume keyed to be erased")) << command.Stderr();
  // The provisioner's turn.
  EXPECT_TRUE(IsActive(ns) && admin().Exists(key.path()) && !admin().Exists(set.path()));
  EXPECT_FALSE(IsTerminating(PersistentVolumeClaim(ns, "plain")));
  admin().Delete(keyed.path());
  EXPECT_EQ(command.Wait(), 0) << command.Stdout();
  EXPECT_FALSE(IsActive(ns));
}

// community#5849 and flux2-kustomize-helm-example#111, for Helm; velero#6785, for the snapshot's
// Secret.
TEST_F(OnCall, HelmsObjectsBackupsAndEveryKindOfClassAreTies) {
  InstallSnapshotCrds(admin());
  const std::string ns = NewNamespace("release");
  const auto of_release = [&](const Object& object) {
    return object.With("/metadata/annotations", {{"meta.helm.sh/release-name", "edge"},
                                                 {"meta.helm.sh/release-namespace", ns}});
  };
  const auto storage_class = [&](const char* name, const char* key, const std::string& value) {
    return MakeObject("storage.k8s.io/v1", "StorageClass", "storageclasses", "", name)
        .With("/provisioner", "disk.example.com")
        .With("/parameters", boost::json::object{{key, value}});
  };
  std::deque<ScopedObject> objects;
  for (const Object& object :
       {of_release(Role("", "edge", "[]")), of_release(Crd("helm.example.com", "Edge")),
        of_release(
            MakeObject("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", "", "edge-runtime")
                .With("/handler", "edge")),
        SnapshotContent("erased", "Delete", ns, "a", "1")
            .With("/metadata/annotations",
                  {{"snapshot.storage.kubernetes.io/deletion-secret-namespace", ns},
                   {"snapshot.storage.kubernetes.io/deletion-secret-name", "key"}}),
        SnapshotContent("retained", "Retain", ns, "b", "2"),
        SnapshotContent("unbound", "Delete", ns, "c", ""),
        storage_class("any-call", "csi.storage.k8s.io/secret-namespace", ns),
        storage_class("deprecated", "csiNodeStageSecretNamespace", ns),
        storage_class("template", "csi.storage.k8s.io/secret-namespace", "${pv.name}"),
        MakeObject("snapshot.storage.k8s.io/v1", "VolumeSnapshotClass", "volumesnapshotclasses", "",
                   "snapshots")
            .With("/parameters", {{"csi.storage.k8s.io/snapshotter-secret-namespace", ns}})}) {
    objects.emplace_back(admin(), object);
  }
  std::vector<std::string> ties = {"breaks volume_secret any-call",
                                   "breaks volume_secret deprecated",
                                   "breaks volume_secret snapshots",
                                   "breaks volume_secret erased",
                                   "stays helm_release edge",
                                   "stays helm_release edge-runtime",
                                   "stays helm_release edges.helm.example.com",
                                   "stays snapshot retained",
                                   "stays snapshot unbound",
                                   "goes snapshot erased"};
  EXPECT_THAT(TiesIn(NsctlJson({"delete", ns, "--dry-run"}, 0).at("ties"), ns),
              testing::UnorderedElementsAreArray(ties));
  EXPECT_THAT(Nsctl({"delete", ns}).err,
              HasSubstr("the backup of snapshot " + ns + "/a, which is erased"));

  const boost::json::value dangling = NsctlJson({"orphans"}, 3).at("dangling");
  ties.resize(ties.size() - 2);
  EXPECT_THAT(TiesIn(dangling, ns), testing::UnorderedElementsAreArray(ties));
  EXPECT_THAT(TiesIn(dangling, "${pv.name}"), IsEmpty());
  for (const boost::json::value& tie : dangling.as_array()) {
    EXPECT_TRUE(StringAt(tie, "/kind") != "helm_release" || tie.at("next_step") == "") << tie;
  }
}

TEST_F(OnCall, WhatIsSaidToStayIsLeftByTheRealCollectorAndBinder) {
  if (plane().minor_version() < 20) GTEST_SKIP() << "the collector follows owners into namespaces";
  const std::string ns = NewNamespace();
  const Object inside = ConfigMap(ns, "inside");
  const Object claim = PersistentVolumeClaim(ns, "share").With("/spec/volumeName", "share");
  admin().CreateAll({inside, claim});
  const auto owned = [&](const char* name) { return OwnedBy(Role("", name, "[]"), Namespace(ns)); };
  const Object orphaning = owned("orphaning").WithFinalizer("orphan");
  admin().Create(orphaning);
  const Object set_aside = CsiVolume("set-aside", "Delete", ns, "later", "");
  const Object share = CsiVolume("share", "Delete", ns, "share", UidOf(claim))
                           .With("/metadata/annotations", boost::json::value())
                           .With("/spec/csi", boost::json::value())
                           .With("/spec/nfs", {{"server", "nfs.example.com"}, {"path", "/"}});
  const std::vector<Object> staying = {
      OwnedBy(owned("twice-owned"), inside), OwnedBy(Role("", "orphaned", "[]"), orphaning),
      OwnedBy(owned("of-unknown-type"), inside).With("/metadata/ownerReferences/1/kind", "Unknown"),
      set_aside, share};
  std::deque<ScopedObject> objects;
  for (const Object& object : staying) objects.emplace_back(admin(), object);
  EXPECT_THAT(TiesIn(NsctlJson({"delete", ns, "--dry-run"}, 0).at("ties"), ns),
              ElementsAre("goes dependent orphaning", "stays dependent twice-owned",
                          "stays volume set-aside", "stays volume share"));

  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(WaitFor([&] {
    return !admin().Exists(orphaning.path()) &&
           StringAt(admin().Get(share.path()), "/status/phase") == "Failed";
  }));
  for (const Object& object : staying) EXPECT_FALSE(IsTerminating(object)) << object.name();
  EXPECT_EQ(StringAt(admin().Get(set_aside.path()), "/status/phase"), "Available");
}

TEST_F(OnCall, APolicyIsSaidToBreakJustWhereTheRealPluginRefuses) {
  if (plane().minor_version() < 30) GTEST_SKIP() << "no admission policies";
  const std::string home = NewNamespace();
  const std::string api = "/apis/admissionregistration.k8s.io/v1/";
  struct Case {
    std::string resource;
    std::string patch;
    bool refuses;
  };
  for (const Case& one : std::vector<Case>{
           {"validatingadmissionpolicies", R"({"failurePolicy": "Ignore"})", false},
           {"validatingadmissionpolicies", R"({"paramKind": null})", false},
           {"validatingadmissionpolicybindings", R"({"policyName": "absent"})", false},
           {"validatingadmissionpolicybindings",
            R"({"validationActions": ["Warn"], "paramRef": {"parameterNotFoundAction": "Deny"}})",
            true}}) {
    const std::string name = UniqueName("policy");
    admin().Create(Namespace(name).WithLabel("guarded", name));
    const Object secret = Secret(name, "new");
    const auto is_refused = [&] {
      return !admin().Send(Method::kPost, secret.collection + "?dryRun=All", secret.body).ok();
    };
    const DenyingPolicy policy(admin(), name, "CREATE", "secrets", "true",
                               R"({"name": "absent", "namespace": ")" + home + "\"}");
    // The plugin learns of changes late, so each case starts from the opposite answer.
    const auto patch = [&](const std::string& resource, const std::string& spec) {
      admin().Patch(api + resource + "/" + name, {{"spec", boost::json::parse(spec)}});
    };
    ASSERT_TRUE(WaitFor(is_refused));
    if (one.refuses) {
      patch(one.resource, R"({"paramRef": {"parameterNotFoundAction": "Allow"}})");
      ASSERT_TRUE(WaitFor([&] { return !is_refused(); }));
    }
    patch(one.resource, one.patch);
    EXPECT_TRUE(WaitFor([&] { return is_refused() == one.refuses; })) << one.patch;
    EXPECT_THAT(TiesIn(NsctlJson({"delete", home, "--dry-run"}, 0).at("ties"), home),
                ElementsAre((one.refuses ? "breaks" : "stays") + (" policy_parameter " + name)));
  }
}

// The second pod's node has been deleted.
TEST_F(OnCall, OrphanedPodsOnLostNodesGetACureAndManyOrphansShowProgress) {
  const ScopedObject node(admin(), NodeWith("silent", "Unknown"));
  const std::string ns = NewNamespace();
  std::vector<Object> content = {Pod(ns, "a", "silent"), Pod(ns, "b", "vanished")};
  for (const std::string& name : NumberedNames("loose", 40)) content.push_back(Secret(ns, name));
  admin().CreateAll(content);
  BlankFinalizers(ns);
  const CommandResult first = Nsctl({"orphans", "--delete", "--yes"});
  EXPECT_THAT(first.out, HasSubstr("Node silent is lost"));
  for (const std::string& line : Lines(first.out)) {
    if (line.starts_with("  kubectl delete")) Paste(line);
  }
  EXPECT_THAT(Nsctl({"orphans", "--delete", "--yes"}).err,
              testing::ContainsRegex("[0-9]+/4[0-9] done"));
  EXPECT_THAT(ObjectsIn(admin(), {ns}), IsEmpty());
}

}  // namespace
}  // namespace nsctl::test
