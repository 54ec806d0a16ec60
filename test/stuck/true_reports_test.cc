// What is reported is what the server holds, beside the whole kube-controller-manager.
#include <boost/json/serialize.hpp>
#include <csignal>
#include <deque>

#include "absl/strings/escaping.h"
#include "stuck/on_call.h"
#include "support/https_mock.h"

namespace nsctl::test {
namespace {

MockReply PuttingTheFinalizerBack(const MockRequest& review) {
  MockReply reply = AdmissionReply(review);
  boost::json::value body = boost::json::parse(reply.body);
  body.at("response").as_object()["patchType"] = "JSONPatch";
  body.at("response").as_object()["patch"] = absl::Base64Escape(
      R"([{"op": "add", "path": "/metadata/finalizers", "value": ["example.com/hold"]}])");
  reply.body = boost::json::serialize(body);
  return reply;
}

Object UpdateWebhook(const std::string& ns, const HttpsMock& mock) {
  return DeleteWebhook(ns, mock.WebhookClientConfig())
      .With("/webhooks/0/rules/0/operations/0", "UPDATE")
      .With("/webhooks/0/rules/0/resources", boost::json::array{"configmaps", "namespaces"});
}

// argo-cd#20296, and the same on the Namespace; then chaos-mesh#1994 and grove#416.
TEST_F(OnCall, AFinalizerThatAdmissionKeepsIsNotReportedAsLost) {
  const std::string ns = UniqueName("kept");
  admin().Create(Namespace(ns).WithLabel("guarded", ns).WithFinalizer(kHold));
  const Object held = Terminating(ConfigMap(ns, "held").WithFinalizer(kHold));
  admin().DeleteNamespaces({ns});
  const auto rehearse = [&] {
    return admin().Send(Method::kPatch, held.path() + "?dryRun=All",
                        boost::json::parse(R"({"metadata": {"finalizers": null}})"));
  };
  const std::string cure = StringAt(Blockers(ns, "object_finalizer"), "/0/next_step") + " --yes";
  {
    const HttpsMock mock(PuttingTheFinalizerBack);
    Object mutating = UpdateWebhook(ns, mock).With("/kind", "MutatingWebhookConfiguration");
    mutating.collection = absl::StrReplaceAll(mutating.collection, {{"validating", "mutating"}});
    const ScopedObject webhook(admin(), mutating);
    ASSERT_TRUE(WaitFor([&] {
      return StringAt(boost::json::parse(rehearse().body), "/metadata/finalizers/0") == kHold;
    }));
    const CommandResult undone = Paste(cure);
    EXPECT_EQ(undone.exit_code, 1);
    const auto names_it = AllOf(HasSubstr("put back"), HasSubstr("webhook guard.example.com"));
    EXPECT_THAT(Lines(undone.out), ElementsAre(names_it, names_it));
  }
  {
    const HttpsMock mock(
        [](const MockRequest& review) { return AdmissionReply(review, "immutable"); });
    const ScopedObject webhook(admin(), UpdateWebhook(ns, mock));
    ASSERT_TRUE(WaitFor([&] { return rehearse().body.find("immutable") != std::string::npos; }));
    EXPECT_THAT(StringAt(Blockers(ns, "object_finalizer"), "/0/message"),
                HasSubstr("needs the approval of webhook guard.example.com"));
    EXPECT_THAT(Paste(cure).out, AllOf(HasSubstr("immutable"), Not(HasSubstr(" lost "))));
  }
  ASSERT_TRUE(WaitFor([&] { return rehearse().ok(); }));
  EXPECT_EQ(Paste(cure).exit_code, 0);
  EXPECT_FALSE(admin().Exists(held.path()));
}

TEST_F(OnCall, ADrainThatWouldBeRefusedTouchesNothingAndOneThatIsSaysWhatWent) {
  if (plane().minor_version() < 30) GTEST_SKIP() << "no admission policies";
  const std::string a = NewNamespace("a");
  const std::string b = UniqueName("b");
  admin().Create(Namespace(b).WithLabel("guarded", b));
  const Object first = Secret(a, "first").WithFinalizer(kHold);
  const Object guarded = ConfigMap(b, "guarded").WithFinalizer(kHold);
  admin().CreateAll({first, guarded});
  const DenyingPolicy policy(admin(), b, "DELETE", "configmaps", "false");
  ASSERT_TRUE(
      WaitFor([&] { return !admin().Send(Method::kDelete, guarded.path() + "?dryRun=All").ok(); }));

  const CommandResult refused = Nsctl({"delete", a, b, "--drain"});
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_THAT(refused.out, HasSubstr("namespace " + a + " failed: it was left as it was"));
  EXPECT_FALSE(IsTerminating(first));

  Process ordered(CommandLine({"delete", a, b, "--drain", "--order=secrets", "-o", "name"}));
  ASSERT_TRUE(WaitFor([&] { return IsTerminating(first); })) << ordered.Stderr();
  admin().RemoveFinalizers(first.path());
  EXPECT_EQ(ordered.Wait(), 1);
  EXPECT_EQ(ordered.Stdout(), "secrets/first\n");
  EXPECT_THAT(ordered.Stderr(),
              AllOf(HasSubstr(a + " failed: it was not deleted, but 1 of its objects was"),
                    HasSubstr(b + " failed: it was left as it was")));
}

// The second half is hyperconverged-cluster-operator#949.
TEST_F(OnCall, ADryRunSaysWhatRightsOrAdmissionWouldRefuse) {
  const std::string ns = UniqueName("dry");
  admin().Create(Namespace(ns).WithLabel("guarded", ns));
  const VisitorRights rights(
      plane(), "viewer", R"([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}])");
  const CommandResult viewed = Nsctl({"delete", ns, "--dry-run"}, Account::kVisitor);
  EXPECT_EQ(viewed.exit_code, 1);
  EXPECT_THAT(viewed.out, AllOf(HasSubstr("would be refused"), Not(HasSubstr("would be deleted"))));
  EXPECT_EQ(Nsctl({"delete", ns, "--dry-run", "-o", "name"}, Account::kVisitor).out, "");

  const HttpsMock mock(
      [](const MockRequest& review) { return AdmissionReply(review, "still in use"); });
  const ScopedObject webhook(admin(), DeleteWebhook(ns, mock.WebhookClientConfig())
                                          .With("/webhooks/0/rules/0/resources/0", "namespaces"));
  EXPECT_TRUE(WaitFor([&] {
    return Nsctl({"delete", ns, "--dry-run"}).out.find("still in use") != std::string::npos;
  }));
  EXPECT_TRUE(IsActive(ns));
}

TEST_F(OnCall, ATenantLearnsWhetherItsNamespaceWentThoughItsRightsGoFirst) {
  const std::string going = NewNamespace("tenant");
  const std::string stuck = NewNamespace("tenant");
  const Object held = ConfigMap(stuck, "held").WithFinalizer(kHold);
  admin().Create(held);
  for (const std::string& ns : {going, stuck}) MakeTenantOf(ns, R"("get", "delete", "watch")");
  Process waiting(CommandLine({"delete", stuck, "--timeout=0"}, Account::kVisitor));
  const CommandResult went = Nsctl({"delete", going}, Account::kVisitor);
  EXPECT_EQ(went.exit_code, 0) << went.out;
  EXPECT_THAT(Lines(went.err), testing::Contains(HasSubstr("may hide side effects")).Times(1));

  ASSERT_TRUE(WaitFor([&] { return Reports(stuck, "NamespaceFinalizersRemaining"); }));
  waiting.Signal(SIGINT);
  waiting.Wait();
  EXPECT_THAT(waiting.Stdout(), HasSubstr("pending: it is still terminating"));
  admin().RemoveFinalizers(held.path());
}

TEST_F(OnCall, NamespacesThatMatchAndAreSkippedTakeOneLine) {
  const std::vector<std::string> names = NumberedNames(UniqueName("young"), 3);
  for (const std::string& ns : names) admin().Create(Namespace(ns).WithLabel("batch", names[0]));
  const std::string selector = "--selector=batch=" + names[0];
  EXPECT_THAT(Lines(Nsctl({"delete", selector, "-y", "--older-than=1.5d"}).err),
              ElementsAre(AllOf(HasSubstr("3 namespaces"), HasSubstr("not older than 36h"))));
  EXPECT_THAT(
      Lines(Nsctl({"delete", selector, "-y", "--skip-protected", "--protected-namespaces=young*"})
                .err),
      ElementsAre(AllOf(HasSubstr("3 namespaces"), HasSubstr("is protected"))));
  EXPECT_EQ(Nsctl({"unstick", "--all", "--finalizer=a/a", "--finalizer=a/b"}).exit_code, 2);
  EXPECT_EQ(Nsctl({"delete", selector, "--max=1", "--max=9"}).exit_code, 2);
}

TEST_F(OnCall, TheErrorThatAHeldObjectsControllerRecordedIsQuoted) {
  admin().InstallCrds({Crd("errors.example.com", "Topic")});
  // The statuses have the forms of these reports.
  const std::map<std::string, std::string> statuses = {
      {"strimzi-9975",
       R"({"conditions": [{"type": "Ready", "status": "False", "message": "CAUSE"}]})"},
      {"provider-kubernetes-38", R"({"conditions": [
         {"type": "Ready", "status": "False", "reason": "Deleting", "message": "going"},
         {"type": "Synced", "status": "False", "reason": "ReconcileError", "message": "CAUSE"}]})"},
      {"spectrum-scale-116",
       R"({"conditions": [{"type": "Failure", "status": "True", "message": "CAUSE"}]})"},
      {"snapshotter-349", R"({"error": {"message": "CAUSE"}})"},
      {"provider-keycloak-492", R"({"conditions": [{"type": "Synced", "status": "False",
         "message": "CAUSE: no new content because it is being terminated"}]})"},
      {"healthy",
       R"({"conditions": [{"type": "Degraded", "status": "False", "message": "fine"}]})"}};
  const std::string ns = NewNamespace();
  for (const auto& [name, status] : statuses) {
    Terminating(CustomObject("errors.example.com", "Topic", ns, name)
                    .WithFinalizer(kHold)
                    .With("/status", boost::json::parse(status)));
  }
  admin().DeleteNamespaces({ns});
  const boost::json::array blockers = Blockers(ns, "object_finalizer");
  ASSERT_EQ(blockers.size(), statuses.size());
  for (const boost::json::value& blocker : blockers) {
    const std::string name = StringAt(blocker, "/name");
    EXPECT_EQ(StringAt(blocker, "/error").substr(0, 5), name == "healthy" ? "" : "CAUSE") << name;
    EXPECT_THAT(StringAt(blocker, "/advice"),
                HasSubstr(name == "healthy"                 ? "Run its controller"
                          : name == "provider-keycloak-492" ? "--drain"
                                                            : "Mend"));
  }
  EXPECT_EQ(StringAt(blockers.back(), "/name"), "healthy");
  EXPECT_EQ(Paste(StringAt(blockers, "/0/next_step") + " --yes").exit_code, 0);
}

// kubernetes#129883, with the parameter chosen by name and by label.
TEST_F(OnCall, APolicyWhoseParameterWentIsNamedWithACureThatWorks) {
  if (plane().minor_version() < 30) GTEST_SKIP() << "no admission policies";
  std::vector<std::string> names;
  std::deque<DenyingPolicy> policies;
  for (const char* choice :
       {R"({"name": "limits"})", R"({"selector": {"matchLabels": {"a": "b"}}})"}) {
    const std::string ns = names.emplace_back(UniqueName("param"));
    admin().Create(Namespace(ns).WithLabel("guarded", ns));
    const Object claim = PersistentVolumeClaim(ns, "data");
    admin().Create(claim);
    policies.emplace_back(admin(), ns, "UPDATE", "persistentvolumeclaims", "true", choice);
    ASSERT_TRUE(WaitFor([&] {
      return !admin()
                  .Send(Method::kPatch, claim.path() + "?dryRun=All", claim.WithLabel("x", "").body)
                  .ok();
    }));
    admin().Delete(claim.path());
  }
  admin().DeleteNamespaces(names);
  for (const std::string& ns : names) {
    const boost::json::value blocker = FirstBlocker(ns);
    EXPECT_EQ(StringAt(blocker, "/cause"),
              "admission policy " + ns + " refuses, as its parameter has gone");
    EXPECT_THAT(StringAt(Blockers(ns, "object_finalizer"), "/0/message"),
                HasSubstr("policy " + ns));
    EXPECT_EQ(Paste(StringAt(blocker, "/next_step")).exit_code, 0);
  }
  for (const std::string& ns : names) {
    EXPECT_TRUE(WaitFor([&] { return !admin().Exists(PersistentVolumeClaim(ns, "data").path()); }));
  }
}

// kubernetes#128238. A small object with the same finalizer must keep it.
TEST_F(OnCall, AnObjectTooLargeToMarkAsDeletedIsNamedWithACureThatWorks) {
  admin().InstallCrds({Crd("large.example.com", "Blob")});
  const std::string ns = NewNamespace();
  const auto blob = [&](std::size_t bytes) {
    return CustomObject("large.example.com", "Blob", ns, "big")
        .WithFinalizer(kHold)
        .With("/data", std::string(bytes, 'x'));
  };
  // The largest that etcd takes.
  std::size_t fits = (std::size_t{3} << 19) - 2048;
  admin().Create(blob(fits));
  for (std::size_t step = 1024; step > 4; step /= 2) {
    if (admin().Send(Method::kPatch, blob(0).path(), blob(fits + step).body).ok()) fits += step;
  }
  const Object small = CustomObject("large.example.com", "Blob", ns, "small").WithFinalizer(kHold);
  admin().Create(small);
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(WaitFor([&] { return Reports(ns, "NamespaceDeletionContentFailure"); }));

  const boost::json::value blocker = FirstBlocker(ns);
  EXPECT_EQ(StringAt(blocker, "/name"), "big");
  EXPECT_THAT(StringAt(blocker, "/error"), HasSubstr("too large"));
  EXPECT_THAT(Nsctl({"explain", ns}).out, Not(HasSubstr("nsctl delete")));
  EXPECT_EQ(Paste(StringAt(blocker, "/next_step") + " --yes").out,
            ns + ": blobs.large.example.com/big lost example.com/hold\n");
  EXPECT_TRUE(WaitFor([&] { return !admin().Exists(blob(0).path()) && IsTerminating(small); }));
  admin().RemoveFinalizers(small.path());
}

TEST_F(OnCall, TheFinalizersOfOtherReleasesAreBuiltInToo) {
  const std::string ns = NewNamespace();
  admin().Create(ConfigMap(ns, "group")
                     .WithFinalizer("scheduling.k8s.io/podgroup-protection")
                     .WithFinalizer("dra.k8s.io/delete-protection")
                     .WithFinalizer(kHold));
  EXPECT_EQ(NsctlJson({"delete", ns, "--dry-run"}, 0).at("finalizers"),
            boost::json::parse(R"({"example.com/hold": 1})"));
}

}  // namespace
}  // namespace nsctl::test
