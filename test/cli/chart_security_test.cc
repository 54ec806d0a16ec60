// Keeps docs/security.md true, by access reviews and by requests with the chart's own tokens.
#include "cli/installed_chart_test.h"

namespace nsctl::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

// `access` is "VERB RESOURCE[/SUBRESOURCE] [GROUP]", in every namespace.
bool IsAuthorized(AdminClient& account, const std::string& access) {
  Words words = absl::StrSplit(access, ' ');
  words.resize(3);
  const std::pair<std::string, std::string> resource = absl::StrSplit(words[1], '/');
  const Object review =
      Object{"/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
             {{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SelfSubjectAccessReview"}}}
          .With("/spec/resourceAttributes", {{"verb", words[0]},
                                             {"resource", resource.first},
                                             {"subresource", resource.second},
                                             {"group", words[2]}});
  return account.Create(review).at_pointer("/status/allowed").as_bool();
}

// Of the rights that a review asks about, `account` comes to have just `expected`.
void ExpectRights(AdminClient account, const Words& expected) {
  const Words asked = {"list secrets",
                       "watch secrets",
                       "get secrets",
                       "create secrets",
                       "patch secrets",
                       "delete secrets",
                       "deletecollection secrets",
                       "delete namespaces",
                       "update namespaces",
                       "update namespaces/finalize",
                       "create events",
                       "create pods",
                       "get pods/exec",
                       "create pods/exec",
                       "get pods/attach",
                       "get pods/portforward",
                       "get pods/log",
                       "get pods/proxy",
                       "get services/proxy",
                       "get nodes/proxy",
                       "create nodes/proxy",
                       "create serviceaccounts/token",
                       "impersonate serviceaccounts",
                       "impersonate users",
                       "impersonate groups",
                       "update leases coordination.k8s.io",
                       "bind clusterroles rbac.authorization.k8s.io",
                       "escalate clusterroles rbac.authorization.k8s.io"};
  const auto are_expected = testing::UnorderedElementsAreArray(expected);
  Words rights;
  std::ignore = WaitFor([&] {
    rights = asked;
    std::erase_if(rights, [&](const std::string& right) { return !IsAuthorized(account, right); });
    return testing::Value(rights, are_expected);
  });
  EXPECT_THAT(rights, are_expected);
}

void ExpectForbidden(const Reply& reply, const std::string& cause) {
  EXPECT_EQ(reply.status, 403) << cause;
  EXPECT_THAT(reply.body, HasSubstr(cause));
}

// The options of nsctl's own deletecollections, which the fence judges.
boost::json::value Marked() { return {{"preconditions", boost::json::object()}}; }

TEST_F(InstalledChartTest, EachAccountHasOnlyTheRightsThatItsWorkNeeds) {
  Install("observe=true");
  ExpectRights(ClientOf("nsctl"), {"list secrets", "watch secrets"});
  EXPECT_TRUE(CheckComesToSay("no permission is missing"));

  Upgrade("observe=false,cleanup.enabled=true,cleanup.selector=ci");
  ExpectRights(ClientOf("nsctl"),
               {"list secrets", "watch secrets", "delete secrets", "deletecollection secrets",
                "delete namespaces", "update namespaces/finalize", "create events"});
  ExpectRights(ClientOf("nsctl-cleanup"), {"list secrets", "delete namespaces"});
  EXPECT_TRUE(CheckComesToSay("no permission is missing"));
}

TEST_F(InstalledChartTest, TheAccountMayChangeNothingOutsideATerminatingNamespace) {
  Install();
  ASSERT_TRUE(ComesToWorkFencedAndConfined());
  AdminClient account = ClientOf("nsctl");
  const std::string live = NewNamespace("live");

  for (const Object& object :
       {MakeObject("v1", "Node", "nodes", "", "worker"), Crd("example.com", "Widget"),
        ClusterRoleBinding("kept", "view", "User", "nobody"),
        MakeObject("v1", "PersistentVolume", "persistentvolumes", "", "disk")
            .With("/spec", boost::json::parse(R"({"capacity": {"storage": "1Gi"},
                "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/disk"}})"))}) {
    admin().Create(object);
    ExpectForbidden(account.Send(Method::kDelete, object.path()), "nothing that is cluster-wide");
    const std::string collection =
        object.collection + "?fieldSelector=metadata.name%3D" + object.name();
    ExpectForbidden(account.Send(Method::kDelete, collection, Marked()),
                    "nothing that is cluster-wide");
    EXPECT_EQ(StringAt(admin().Get(object.path()), "/metadata/deletionTimestamp"), "");
  }
  ExpectForbidden(account.Send(Method::kDelete, Namespace(live).path()),
                  "nothing that is cluster-wide");

  const Object secret = Secret(live, "kept");
  const boost::json::value by_uid = {
      {"preconditions", {{"uid", StringAt(admin().Create(secret), "/metadata/uid")}}}};
  for (const std::string& path : {secret.path(), secret.collection}) {
    for (const boost::json::value& options : {boost::json::value(), by_uid, Marked()}) {
      ExpectForbidden(account.Send(Method::kDelete, path, options), "that is being deleted");
    }
  }
  EXPECT_TRUE(account.Send(Method::kDelete, secret.path() + "?dryRun=All").ok());
  EXPECT_TRUE(admin().Exists(secret.path()));

  // With an owner that does not exist, the garbage collector would delete the namespace.
  const Object owned =
      Object{Namespace(live).collection, admin().Get(Namespace(live).path()).as_object()}.With(
          "/metadata/ownerReferences",
          boost::json::parse(R"([{"apiVersion": "v1", "kind": "Node", "name": "a", "uid": "b"}])"));
  for (const char* subresource : {"/status", "/finalize"}) {
    ExpectForbidden(account.Send(Method::kPut, owned.path() + subresource, owned.body),
                    "may update only");
  }
  // None of these exists, so the apiserver would have nothing to connect to.
  for (const std::string& path :
       {Pod(live, "absent").path(), HeadlessService(live, "absent").path(),
        std::string("/api/v1/nodes/absent")}) {
    ExpectForbidden(account.Send(Method::kDelete, path + "/proxy/"), "may not use a proxy");
  }

  // Others delete as before, also where the namespace has gone.
  const Object orphan = Secret("long-gone", "orphan");
  admin().Create(orphan);
  for (const Object& object : {secret, orphan}) {
    admin().Delete(object.path());
    EXPECT_FALSE(admin().Exists(object.path()));
  }

  // The two limits that the page admits to.
  admin().Create(secret);
  EXPECT_NE(StringAt(account.Get(secret.collection), "/items/0/metadata/name"), "");
  EXPECT_TRUE(account.Send(Method::kDelete, FenceBinding().collection + "/nsctl-confinement").ok());
}

TEST_F(InstalledChartTest, TheConfinementStandsAloneIfItIsToldThatThereIsNoFence) {
  Install();
  RemoveFenceAtOnce();
  EXPECT_TRUE(CheckComesToSay("warning  the policy nsctl-confinement relies on the fence"));

  EXPECT_THAT(Upgrade("fence=false"), HasSubstr("without the fence"));
  EXPECT_THAT(CheckAsPod().out, testing::Not(HasSubstr("relies on the fence")));
  AdminClient account = ClientOf("nsctl");
  const Object secret = Secret(NewNamespace("live"), "kept");
  EXPECT_TRUE(WaitFor([&] {
    admin().Send(Method::kPost, secret.collection, secret.body);
    return account.Send(Method::kDelete, secret.collection, Marked())
               .body.find("'nsctl-confinement'") != std::string::npos;
  }));
}

TEST_F(InstalledChartTest, ABurstABlockedNamespaceAndALateObjectAllGoWithTheChartsToken) {
  Install();
  ASSERT_TRUE(ComesToWorkFencedAndConfined());
  Process controller = StartController();
  // First, since nsctl looks for late objects 35 s after a finalize.
  const Object late = Secret(NewNamespace("late"), "late");
  const Words first = {StringAt(late.body, "/metadata/namespace")};
  admin().DeleteNamespaces(first);
  ASSERT_TRUE(admin().WaitUntilGone(first)) << controller.Stderr();
  admin().Create(late);

  Words burst = NumberedNames("burst", 20);
  admin().CreateE2eNamespaces(burst);
  const std::string blocked = NewNamespace("blocked");
  const Object held = ConfigMap(blocked, "database").WithFinalizer("example.com/backup");
  admin().CreateAll({held, NetworkPolicy(blocked, "deny"),
                     CustomObject("monitoring.coreos.com", "PodMonitor", blocked, "web")});
  admin().DeleteNamespaces({blocked});
  admin().DeleteNamespaces(burst);
  ASSERT_TRUE(admin().WaitUntilGone(burst)) << controller.Stderr();
  ASSERT_TRUE(WaitFor([&] {
    return StringAt(admin().Condition(blocked, "NamespaceFinalizersRemaining"), "/status") ==
           "True";
  }));

  // As the chart's notes suggest.
  PodInputs explain = ControllerInputs(admin(), home_);
  explain.arguments = {"explain", blocked};
  EXPECT_THAT(RunCommand(CommandOf(*plane_, explain, {})).out, HasSubstr("example.com/backup"));
  admin().RemoveFinalizers(held.path());
  ASSERT_TRUE(admin().WaitUntilGone({blocked})) << controller.Stderr();
  burst.push_back(blocked);
  EXPECT_THAT(ObjectsIn(admin(), burst), IsEmpty());
  EXPECT_TRUE(WaitFor([&] { return !admin().Exists(late.path()); })) << controller.Stderr();
  EXPECT_TRUE(controller.WaitForOutput(R"("removed":1)")) << controller.Stderr();
  EXPECT_THAT(controller.Stderr(), testing::Not(HasSubstr("forbidden")));
}

TEST_F(InstalledChartTest, TheCleanupJobDeletesOldNamespacesAndItsTokenNoOthers) {
  const auto labelled = [](const std::string& name, const char* labels) {
    admin().Send(Method::kPost, Namespace(name).collection, Namespace(name).body);
    admin().Patch(Namespace(name).path(), {{"metadata", {{"labels", boost::json::parse(labels)}}}});
    admin().Create(Secret(name, "token"));
    return name;
  };
  const char* chosen = R"({"ci": "1", "team": "b", "run": "pr"})";
  const Words protected_ones = {labelled(home_, chosen), labelled("kept-1", chosen),
                                labelled("kube-extra", chosen)};
  // Each fails one term of the selector.
  const Words unselected = {
      labelled("no-key", R"({"team": "a", "run": "pr"})"),
      labelled("not-in", R"({"ci": "1", "team": "c", "run": "pr"})"),
      labelled("unequal", R"({"ci": "1", "team": "a", "run": "main"})"),
      labelled("has-key", R"({"ci": "1", "team": "a", "run": "pr", "pin": ""})"),
      labelled("equal", R"({"ci": "1", "team": "a", "run": "pr", "env": "prod"})"),
      labelled("is-in", R"({"ci": "1", "team": "a", "run": "pr", "tier": "gold"})")};
  Install(
      "config.protected_namespaces={kept-*},cleanup.enabled=true,"
      R"(cleanup.selector=ci\,team in (a\, b)\,run=pr\,!pin\,env!=prod\,tier notin (gold))");
  ASSERT_TRUE(ComesToWorkFencedAndConfined());
  const Process controller = StartController();
  AdminClient account = ClientOf("nsctl-cleanup");
  ASSERT_TRUE(WaitUntilConfined(admin(), account, Namespace("bait")));

  const auto job_inputs = [&] {
    return InputsOf(admin(), home_,
                    admin()
                        .Get("/apis/batch/v1/namespaces/" + home_ + "/cronjobs/nsctl-cleanup")
                        .at_pointer("/spec/jobTemplate/spec/template/spec"));
  };
  const auto run_job_until_gone = [&](const std::string& ns) {
    PodInputs job = job_inputs();
    std::ranges::replace(job.arguments, std::string("--older-than=24h"), "--older-than=1ms");
    CommandResult result;
    // Creation times are whole seconds, so nothing counts as older for up to a second.
    EXPECT_TRUE(WaitFor([&] {
      result = RunCommand(CommandOf(*plane_, job, {"--hold=200ms"}));
      return result.exit_code != 0 || admin().RemainingNamespaces({ns}).empty();
    }));
    EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
    EXPECT_THAT(ObjectsIn(admin(), {ns}), IsEmpty());
  };
  const auto expect_spared = [&](const std::string& inside) {
    for (const std::string& ns : protected_ones) {
      ExpectForbidden(account.Send(Method::kDelete, Namespace(ns).path() + inside), "is protected");
    }
    for (const std::string& ns : unselected) {
      ExpectForbidden(account.Send(Method::kDelete, Namespace(ns).path() + inside),
                      "does not match");
    }
  };
  labelled("old", chosen);
  EXPECT_EQ(RunCommand(CommandOf(*plane_, job_inputs(), {})).exit_code, 0);
  EXPECT_EQ(StringAt(admin().Get(Namespace("old").path()), "/status/phase"), "Active");
  run_job_until_gone("old");
  expect_spared("");

  // A drain deletes inside the live namespaces that the job has chosen.
  Upgrade("cleanup.drain=true");
  ASSERT_TRUE(WaitUntilConfined(admin(), account, Secret(home_, "bait")));
  expect_spared("/secrets/token");
  ExpectForbidden(
      account.Send(Method::kDelete, "/apis/rbac.authorization.k8s.io/v1/clusterroles/view"),
      "only namespaces and what is in them");
  EXPECT_TRUE(
      account.Send(Method::kDelete, Secret(labelled("drained", chosen), "token").path()).ok());
  run_job_until_gone("drained");
}

}  // namespace
}  // namespace nsctl::test
