// Namespaces that are held by an aggregated API or a webhook.
#include <atomic>

#include "stuck/stuck_test.h"
#include "support/https_mock.h"

namespace nsctl::test {
namespace {

class Backends : public StuckTest {
 protected:
  // An API that was removed lingers in discovery for a moment.
  void TearDown() override {
    if (IsSkipped() || HasFatalFailure()) return;
    EXPECT_TRUE(WaitFor([] {
      return admin().Send(Method::kGet, "/apis").body.find(".api.example.com") ==
                 std::string::npos &&
             Nsctl({"orphans"}).out.find("could not be read") == std::string::npos;
    }));
  }

  static std::string GuardedNamespace() {
    std::string ns = UniqueName("guarded");
    admin().Create(Namespace(ns).WithLabel("guarded", ns));
    admin().Create(ConfigMap(ns, "precious"));
    return ns;
  }
};

TEST_F(Backends, ADeadApiIsNamedUnlessItIsStateless) {
  const std::string home = NewNamespace();
  const std::string other = NewNamespace();
  admin().DeleteNamespaces({home, other});
  const ScopedObject metrics(admin(), ApiService("metrics.k8s.io", "v1beta1", home, "metrics"));
  const ScopedObject dead(admin(), ApiService("dead.api.example.com", "v1", home, "server"));

  const auto blockers = Blockers(other, "dead_api");
  ASSERT_EQ(blockers.size(), 1U);
  EXPECT_EQ(StringAt(blockers[0], "/name"), "v1.dead.api.example.com");
  EXPECT_EQ(StringAt(blockers[0], "/service"), home + "/server");
  EXPECT_EQ(blockers[0].at("depends_on_itself"), false);
  EXPECT_THAT(Nsctl({"explain", home}).out,
              HasSubstr("The namespace depends on itself, and waiting will not help"));
  EXPECT_EQ(StringAt(NsctlJson({"orphans"}, 3), "/unreadable/0/type"), "dead.api.example.com/v1");
  EXPECT_EQ(StringAt(NsctlJson({"delete", other, "--dry-run"}, 3), "/unreadable/0/type"),
            "dead.api.example.com/v1");
  const std::string removal = StringAt(FirstBlocker(home), "/next_step");
  // As when it is installed again.
  const Object again =
      ApiService("dead.api.example.com", "v1", home, "server").WithLabel("again", "");
  admin().Patch(again.path(), again.body);
  EXPECT_THAT(Paste(removal).err, HasSubstr("Conflict"));
  EXPECT_EQ(Paste(StringAt(FirstBlocker(home), "/next_step")).exit_code, 0);
  EXPECT_TRUE(WaitFor([&] { return Blockers(other, "dead_api").empty(); }));
}

TEST_F(Backends, AWebhookInsideTheNamespaceIsACycle) {
  const std::string ns = GuardedNamespace();
  admin().DeleteNamespaces({ns});
  const boost::json::object config{{"service", {{"namespace", ns}, {"name", "guard"}}}};
  const Object webhook = DeleteWebhook(ns, config);
  {
    const ScopedObject elsewhere(
        admin(), webhook.With("/webhooks/0/namespaceSelector/matchLabels/guarded", "other"));
    EXPECT_THAT(Blockers(ns, "admission_webhook"), IsEmpty());
  }
  const ScopedObject here(admin(), webhook);
  const auto blockers = Blockers(ns, "admission_webhook");
  ASSERT_EQ(blockers.size(), 1U);
  EXPECT_EQ(blockers[0].at("depends_on_itself"), true);
  EXPECT_THAT(StringAt(blockers[0], "/message"), HasSubstr("waiting will not help"));
}

TEST_F(Backends, ARefusingWebhookIsQuoted) {
  const HttpsMock mock([](const MockRequest& review) { return AdmissionReply(review, "keep it"); });
  const std::string ns = GuardedNamespace();
  const ScopedObject webhook(admin(), DeleteWebhook(ns, mock.WebhookClientConfig()));
  const std::string dry_delete = ConfigMap(ns, "precious").path() + "?dryRun=All";
  ASSERT_TRUE(WaitFor([&] { return !admin().Send(Method::kDelete, dry_delete).ok(); }));
  SweepUntil(ns, [&] {
    return StringAt(admin().Condition(ns, "NamespaceDeletionContentFailure"), "/status") == "True";
  });
  const auto blockers = Blockers(ns, "admission_webhook");
  ASSERT_EQ(blockers.size(), 1U);
  EXPECT_EQ(StringAt(blockers[0], "/webhook"), "guard.example.com");
  EXPECT_EQ(StringAt(blockers[0], "/name"), "guard-" + ns);
  EXPECT_THAT(StringAt(blockers[0], "/message"), HasSubstr("keep it"));
  EXPECT_THAT(StringAt(Blockers(ns, "spec_finalizer"), "/0/message"), HasSubstr("last reported"));
}

TEST_F(Backends, AWebhookOnTheNamespacesOwnWritesComesFirst) {
  const HttpsMock mock([](const MockRequest& review) { return AdmissionReply(review, "not yet"); });
  const std::string ns = UniqueName("guarded");
  admin().Create(Namespace(ns).WithLabel("guarded", ns));
  admin().DeleteNamespaces({ns});
  const auto guarding = [&](const char* resource, const boost::json::value& config) {
    return DeleteWebhook(ns, config)
        .With("/webhooks/0/rules/0/operations/0", "UPDATE")
        .With("/webhooks/0/rules/0/resources/0", resource);
  };
  const boost::json::object dead{{"service", {{"namespace", "uninstalled"}, {"name", "guard"}}}};
  {
    const ScopedObject not_needed(admin(), guarding("namespaces", dead));
    EXPECT_EQ(StringAt(FirstBlocker(ns), "/kind"), "spec_finalizer");
  }
  {
    const ScopedObject needed(admin(), guarding("namespaces/*", dead));
    EXPECT_THAT(StringAt(FirstBlocker(ns), "/message"), HasSubstr("its Service does not exist"));
  }
  const ScopedObject denying(admin(), guarding("namespaces/finalize", mock.WebhookClientConfig()));
  const auto finalizes = [&] {
    const std::string path = Namespace(ns).path();
    return admin().Send(Method::kPut, path + "/finalize?dryRun=All", admin().Get(path));
  };
  ASSERT_TRUE(WaitFor([&] { return finalizes().body.find("not yet") != std::string::npos; }));
  const boost::json::value blocker = FirstBlocker(ns);
  EXPECT_EQ(StringAt(blocker, "/webhook"), "guard.example.com");
  EXPECT_EQ(Paste(StringAt(blocker, "/next_step"), "sed -i 's/guarded: .*/guarded: x/'").exit_code,
            0);
  EXPECT_TRUE(WaitFor([&] { return finalizes().ok(); }));
}

TEST_F(Backends, APolicyThatRefusesTheControllersAccountComesFirst) {
  if (plane().minor_version() < 30) GTEST_SKIP() << "no admission policies";
  const std::string ns = GuardedNamespace();
  const DenyingPolicy policy(admin(), ns, "DELETE", "configmaps",
                             "request.userInfo.username == 'someone-else'");
  const std::string dry_delete = ConfigMap(ns, "precious").path() + "?dryRun=All";
  ASSERT_TRUE(WaitFor([&] { return !admin().Send(Method::kDelete, dry_delete).ok(); }));
  SweepUntil(ns, [&] {
    return StringAt(admin().Condition(ns, "NamespaceDeletionContentFailure"), "/status") == "True";
  });
  const boost::json::value blocker = FirstBlocker(ns);
  EXPECT_EQ(StringAt(blocker, "/kind"), "admission_policy");
  EXPECT_EQ(StringAt(blocker, "/name"), ns);
  EXPECT_THAT(Nsctl({"explain", ns}).out, Not(HasSubstr("nsctl delete")));
  EXPECT_EQ(Paste(StringAt(blocker, "/next_step"),
                  "sed -i s/someone-else/system:serviceaccount:kube-system:namespace-controller/")
                .exit_code,
            0);
  EXPECT_EQ(Nsctl({"delete", ns}).exit_code, 0);

  const Object empty = Terminating(Namespace(UniqueName("guarded")).WithLabel("guarded", "final"));
  const DenyingPolicy on_finalize(admin(), "final", "UPDATE", "namespaces/finalize", "false");
  EXPECT_EQ(StringAt(FirstBlocker(empty.name()), "/name"), "final");
}

TEST_F(Backends, ADeadConversionWebhookIsBlamedOnlyWhereItMatters) {
  const Object crd = Crd("convert.example.com", "Relic");
  admin().InstallCrds({crd});
  const std::string with = NewNamespace();
  const std::string without = NewNamespace();
  const Object relic = CustomObject("convert.example.com", "Relic", with, "old");
  admin().Create(relic);
  admin().DeleteNamespaces({with, without});

  HttpsMock mock([](const MockRequest&) { return MockReply{.status = 500}; });
  boost::json::array versions = crd.body.at("spec").at("versions").as_array();
  versions.push_back(boost::json::value(versions[0]));
  versions[1].at("name") = "v2";
  versions[1].at("storage") = false;
  const auto set_conversion = [&](const boost::json::object& conversion) {
    admin().Patch(crd.path(), boost::json::object{
                                  {"spec", {{"versions", versions}, {"conversion", conversion}}}});
  };
  set_conversion({{"strategy", "Webhook"},
                  {"webhook",
                   {{"conversionReviewVersions", boost::json::array{"v1"}},
                    {"clientConfig", mock.WebhookClientConfig()}}}});

  boost::json::array blockers;
  EXPECT_TRUE(WaitFor([&] { return !(blockers = Blockers(with, "conversion_webhook")).empty(); }));
  EXPECT_EQ(StringAt(blockers, "/0/name"), crd.name());
  EXPECT_THAT(Blockers(without, "conversion_webhook"), IsEmpty());

  SweepUntil(with, [&] {
    return StringAt(admin().Condition(with, "NamespaceDeletionContentFailure"), "/message")
               .find("relics.convert.example.com") != std::string::npos;
  });
  // Together, so that the census tries the cluster-wide list, which fails.
  Process sweep(CommandLine({"delete", with, without}));
  EXPECT_TRUE(admin().WaitUntilGone({without}));
  EXPECT_THAT(admin().RemainingNamespaces({with}), ElementsAre(with));
  const std::string to_no_conversion =
      "sed -i '/^    webhook:/,/^  group:/{/^  group:/!d};"
      "s/strategy: Webhook/strategy: None/'";
  EXPECT_EQ(Paste(StringAt(blockers, "/0/next_step"), to_no_conversion).exit_code, 0);
  EXPECT_TRUE(WaitFor([&] { return admin().Send(Method::kGet, relic.collection).ok(); }));
}

// Serves two types that show a global object in every namespace: "packages", which
// claim to be deletable, and "manifests", which can only be read.
MockReply ServeVirtualTypes(const MockRequest& request) {
  const std::string root = "/apis/virtual.api.example.com/v1";
  if (request.path == root) {
    return {.body = R"({"kind": "APIResourceList", "apiVersion": "v1",
      "groupVersion": "virtual.api.example.com/v1", "resources": [
      {"name": "packages", "singularName": "package", "kind": "Package", "namespaced": true,
       "verbs": ["get", "list", "delete", "deletecollection"]},
      {"name": "manifests", "singularName": "manifest", "kind": "Manifest", "namespaced": true,
       "verbs": ["get", "list"]}]})"};
  }
  if (!request.path.starts_with(root)) return {.status = 404};
  std::string ns = request.path.ends_with("/manifests") ? "no-such-namespace" : "default";
  if (const std::string lead = root + "/namespaces/"; request.path.starts_with(lead)) {
    ns = request.path.substr(lead.size(), request.path.rfind('/') - lead.size());
  }
  return {.body = R"({"kind": "List", "apiVersion": "v1", "metadata": {}, "items": [
    {"metadata": {"name": "global", "uid": "1", "namespace": ")" +
                  ns + R"("}}]})"};
}

TEST_F(Backends, LookingSendsOnlyGetsAndAReadOnlyTypeIsNeitherBlockerNorOrphan) {
  std::atomic<int> writes = 0;
  const HttpsMock mock([&writes](const MockRequest& request) {
    if (request.method != "GET") ++writes;
    return ServeVirtualTypes(request);
  });
  const std::string ns = NewNamespace();
  const ScopedObject service(admin(), LoopbackService("default", "virtual"));
  const ScopedObject api(
      admin(), ApiService("virtual.api.example.com", "v1", "default", "virtual", mock.port()));
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(WaitFor([&] {
    return Nsctl({"explain", ns}).out.find("packages.virtual") != std::string::npos;
  }));

  const std::size_t before = plane().AuditEvents().size();
  EXPECT_THAT(Nsctl({"explain", ns}, Account::kController).out,
              AllOf(HasSubstr("packages"), Not(HasSubstr("manifests"))));
  EXPECT_THAT(Nsctl({"delete", ns, "--dry-run"}, Account::kController).out,
              AllOf(HasSubstr("1 packages"), Not(HasSubstr("manifests"))));
  EXPECT_THAT(Nsctl({"orphans"}, Account::kController).out,
              AllOf(Not(IsEmpty()), Not(HasSubstr("virtual"))));
  const auto events = plane().AuditEvents();
  ASSERT_GT(events.size(), before);
  for (std::size_t i = before; i < events.size(); ++i) {
    if (!StringAt(events[i], "/user/username").ends_with("namespace-controller")) continue;
    if (StringAt(events[i], "/requestURI").starts_with(Namespace(ns).path() + "?dryRun=All"))
      continue;
    EXPECT_THAT(StringAt(events[i], "/verb"), testing::AnyOf("get", "list"));
  }
  EXPECT_EQ(writes, 0);
}

TEST_F(Backends, GlobalObjectsShownInEveryNamespaceAreHiddenAndNeverDeleted) {
  const std::string ns = NewNamespace();
  const std::string own = "/apis/virtual.api.example.com/v1/namespaces/" + ns + "/packages";
  std::atomic<bool> hidden = false;
  std::atomic<int> other_deletes = 0;
  const HttpsMock mock([&](const MockRequest& request) -> MockReply {
    if (request.method == "DELETE") {
      if (request.path != own || request.query.find("limit") != std::string::npos ||
          request.query.find("Selector") != std::string::npos) {
        ++other_deletes;
        return {.status = 404};
      }
      // The write makes the namespace that the sweep remembers out of date.
      AdminClient(plane().Config(Account::kAdmin))
          .Patch(Namespace(ns).path(),
                 boost::json::parse(R"({"metadata":{"annotations":{"hide-globals":""}}})"));
      hidden = true;
    }
    if (request.path != own || !hidden) return ServeVirtualTypes(request);
    return {.body = R"({"kind": "List", "apiVersion": "v1", "metadata": {}, "items": []})"};
  });
  const ScopedObject service(admin(), LoopbackService("default", "virtual"));
  const ScopedObject api(
      admin(), ApiService("virtual.api.example.com", "v1", "default", "virtual", mock.port()));
  // With the guard on, as by default, anything else would be deleted object by object.
  std::vector<std::string> command = CommandLine({"delete", ns});
  command.emplace_back("--guard-reused-names=true");
  EXPECT_EQ(RunCommand(command).exit_code, 0);
  EXPECT_TRUE(hidden);
  EXPECT_EQ(other_deletes, 0);
}

}  // namespace
}  // namespace nsctl::test
