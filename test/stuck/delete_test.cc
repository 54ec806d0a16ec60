#include "nsctl/delete.h"

#include <csignal>
#include <future>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "nsctl/controller.h"
#include "stuck/stuck_test.h"
#include "support/https_mock.h"

namespace nsctl::test {
namespace {

using DeleteCommand = StuckTest;

TEST_F(DeleteCommand, SweepsItsOwnNamespacesAndNoOthers) {
  const std::vector<std::string> names = NumberedNames(UniqueName("mine"), 12);
  admin().CreateE2eNamespaces(names);
  const Object bystander = ConfigMap(NewNamespace("theirs"), "kept");
  admin().Create(bystander);
  admin().DeleteNamespaces({names[0], StringAt(bystander.body, "/metadata/namespace")});

  std::vector<std::string> words = names;
  words.insert(words.begin(), "delete");
  const CommandResult result = Nsctl(words, Account::kController);
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("namespace " + names[11] + " deleted\n"));
  EXPECT_THAT(result.err, AllOf(HasSubstr("12/12 gone\n"), Not(HasSubstr("\r"))));
  EXPECT_THAT(admin().RemainingNamespaces(names), IsEmpty());
  EXPECT_THAT(ObjectsIn(admin(), names), IsEmpty());
  EXPECT_TRUE(admin().Exists(bystander.path()));
}

TEST_F(DeleteCommand, ClearsDuringTheHoldOnlyOnRequest) {
  const Object kept = ConfigMap(NewNamespace(), "content");
  const Object cleared = ConfigMap(NewNamespace(), "content");
  admin().CreateAll({kept, cleared});
  std::vector<std::string> usual =
      CommandLine({"delete", StringAt(kept.body, "/metadata/namespace")});
  std::vector<std::string> eager =
      CommandLine({"delete", StringAt(cleared.body, "/metadata/namespace"), "--clear-early"});
  usual.emplace_back("--hold=1h");
  eager.emplace_back("--hold=1h");
  Process patient(usual);
  ASSERT_TRUE(patient.WaitForOutput("waiting for")) << patient.Stderr();
  const Process clearing(eager);
  EXPECT_TRUE(WaitFor([&] { return !admin().Exists(cleared.path()); })) << clearing.Stderr();
  EXPECT_TRUE(admin().Exists(kept.path()));
}

TEST_F(DeleteCommand, AnOperatorNextDoorAndADiskDriverKeepTheTimeThatStockGivesThem) {
  const Object pod = Pod(NewNamespace("operator"), "operator", "node-1");
  const Object held = ConfigMap(NewNamespace("app"), "database").WithFinalizer(kHold);
  const Object key = Secret(NewNamespace("disks"), "driver-key");
  admin().CreateAll({pod, held, key});
  std::vector<std::string> words = {NSCTL_PROGRAM, "delete", "--guard-reused-names=false",
                                    "--orphan-check-delay=0",
                                    "--kubeconfig=" + plane().Kubeconfig(Account::kAdmin).string()};
  for (const Object& object : {pod, held, key})
    words.push_back(StringAt(object.body, "/metadata/namespace"));
  const auto now = std::chrono::steady_clock::now;
  const TimePoint start = now();
  Process command(words);

  // A busy machine can only make these ends look later.
  ASSERT_TRUE(WaitFor([&] { return IsTerminating(pod) || !admin().Exists(key.path()); }));
  EXPECT_GE(now() - start, ControllerConfig().hold);
  // The operator is told of its object while it is still stopping.
  ASSERT_TRUE(WaitFor([&] { return IsTerminating(held) && IsTerminating(pod); }));
  admin().RemoveFinalizers(held.path());
  admin().Delete(pod.path() + "?gracePeriodSeconds=0");
  EXPECT_EQ(command.Wait(), 0) << command.Stderr();
}

TEST_F(DeleteCommand, DrawsABarOnATerminal) {
  const std::string command = absl::StrJoin(CommandLine({"delete", NewNamespace()}), "' '");
  const CommandResult result = RunCommand({"script", "-qec", "'" + command + "'", "/dev/null"});
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.out, HasSubstr("\r\x1b[K[" + std::string(10, '#') + "] 1/1 gone"));
}

TEST_F(DeleteCommand, TheBarCountsObjects) {
  const std::string ns = NewNamespace();
  const Object held = ConfigMap(ns, "held").WithFinalizer(kHold);
  admin().CreateAll({held, Secret(ns, "a"), Secret(ns, "b"), Secret(ns, "c")});
  const std::string command = absl::StrJoin(CommandLine({"delete", ns}), "' '");
  Process terminal({"script", "-qefc", "'" + command + "'", "/dev/null"});
  EXPECT_TRUE(terminal.WaitForOutput("[######----] 0/1 gone, 3/4 objects")) << terminal.Stdout();
  admin().RemoveFinalizers(held.path());
  EXPECT_EQ(terminal.Wait(), 0);
}

TEST_F(DeleteCommand, ADryRunCountsAndChangesNothing) {
  const std::string ns = UniqueName("dry");
  admin().CreateE2eNamespaces({ns});
  const auto preview = NsctlJson({"delete", ns, "--dry-run"}, 0);
  const boost::json::object& objects = preview.at_pointer("/namespaces/0/objects").as_object();
  EXPECT_EQ(objects.size(), 9U);
  EXPECT_EQ(objects.at("events"), 5);
  EXPECT_TRUE(IsActive(ns));
}

TEST_F(DeleteCommand, ASelectorAsksFirst) {
  const std::string ns = UniqueName("chosen");
  admin().Create(Namespace(ns).WithLabel("batch", ns));
  const auto command = CommandLine({"delete", "-l", "batch=" + ns});
  for (const char* answer : {"", "\n", "no\n"}) {
    const CommandResult declined = RunCommand(command, {.input = answer});
    EXPECT_EQ(declined.exit_code, 1);
    EXPECT_THAT(declined.err, HasSubstr("  " + ns + "\n"));
  }
  EXPECT_TRUE(IsActive(ns));
  EXPECT_EQ(RunCommand(command, {.input = "y\r\n"}).exit_code, 0);
  EXPECT_FALSE(admin().Exists(Namespace(ns).path()));
  EXPECT_THAT(RunCommand(command).err, HasSubstr("no namespace matches"));

  admin().Create(Namespace(ns).WithLabel("batch", ns));
  EXPECT_EQ(Nsctl({"delete", "-l", "batch=" + ns, "--yes"}).exit_code, 0);
  EXPECT_FALSE(admin().Exists(Namespace(ns).path()));
}

TEST_F(DeleteCommand, OneProtectedOrInvalidNameStopsEverything) {
  const std::string ns = NewNamespace();
  const std::string prod = NewNamespace("prod");
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"delete", ns, "default"},
                                             {"delete", ns, "kube-node-lease"},
                                             {"delete", ns, prod, "--protected-namespaces=" + prod},
                                             {"delete", ns, prod, "--protected-namespaces=prod-*"},
                                             {"delete", "-l", "!unset", "--yes"}}) {
    const CommandResult refused = Nsctl(words);
    EXPECT_EQ(refused.exit_code, 1);
    EXPECT_THAT(refused.err, HasSubstr("is protected"));
  }
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"delete"},
                                             {"delete", "--selector=", "--yes"},
                                             {"delete", "-l", "a=(", "--yes"},
                                             {"delete", "-l", " ", "--yes"},
                                             {"delete", "-l", "env in (preview", "--yes"},
                                             {"delete", ns, "--dry-run=sever"},
                                             {"delete", ns, "-l", "a=b"},
                                             {"delete", ns, "a/b"},
                                             {"delete", ns, "--protected-namespaces=*-prod"}}) {
    EXPECT_EQ(Nsctl(words).exit_code, 2) << words.back();
  }
  EXPECT_EQ(StringAt(NsctlJson({"delete", "absent"}, 1), "/absent/0"), "absent");
  EXPECT_TRUE(IsActive(ns));
}

TEST_F(DeleteCommand, TheControllersProtectedNamesHoldInEveryCallAndAddUp) {
  const std::string prod = NewNamespace("prod");
  const Object held = ConfigMap(prod, "held").WithFinalizer(kHold);
  admin().Create(held);
  const ClusterConfig cluster = plane().Config(Account::kAdmin);
  const DeletionPlan plan = PlanDeletion(cluster, {.names = {prod}}).value();
  DeleteOptions options{.controller = {.protected_namespaces = {"prod-*"}},
                        .protected_namespaces = {"other"},
                        .drain = true};
  EXPECT_TRUE(absl::IsFailedPrecondition(
      PlanDeletion(cluster, {.names = {Pinned(prod)}}, options).status()));
  EXPECT_TRUE(
      absl::IsFailedPrecondition(PlanDeletion(cluster, {.names = {"other"}}, options).status()));
  EXPECT_TRUE(absl::IsFailedPrecondition(PreviewDeletion(cluster, plan, options).status()));
  EXPECT_TRUE(absl::IsFailedPrecondition(DeleteNamespaces(cluster, plan, options).status()));
  std::promise<absl::Status> answer;
  const auto controller =
      Controller::Start(cluster, {.only_requested = true, .protected_namespaces = {prod}});
  const Handle call = (*controller)->Delete({prod}, {}, [&](const auto& result) {
    answer.set_value(result.status());
  });
  EXPECT_TRUE(absl::IsFailedPrecondition(answer.get_future().get()));
  EXPECT_TRUE(IsActive(prod) && !IsTerminating(held));

  for (const char* useless : {"", "Prod", "*-prod", "prod-", "a.b", "a,b"}) {
    EXPECT_THAT(Validate({.protected_namespaces = {useless}}).ToString(),
                HasSubstr("protected_namespaces"))
        << useless;
  }
}

TEST_F(DeleteCommand, TheAnswerCoversOnlyThoseThatWereShownAndStillMatch) {
  const std::string batch = UniqueName("asked");
  const auto member = [&](const char* suffix) {
    return Namespace(batch + suffix).WithLabel("batch", batch);
  };
  admin().CreateAll({member("-going"), member("-left"), member("-reborn")});
  const TempDir directory;
  const std::string answer = directory.path() / "answer";
  Process command({"bash", "-c",
                   "{ until [ -e " + answer + " ]; do sleep 0.1; done; echo y; } | " +
                       absl::StrJoin(CommandLine({"delete", "-l", "batch=" + batch}), " ")});
  EXPECT_TRUE(command.WaitForOutput("[y/N]"));
  admin().Patch(member("-left").path(),
                Namespace(batch + "-left").WithLabel("batch", "other").body);
  BlankFinalizers(batch + "-reborn");
  admin().CreateAll({member("-reborn"), member("-joined")});
  directory.Write("answer", "");
  EXPECT_EQ(command.Wait(), 0) << command.Stderr();
  EXPECT_THAT(command.Stdout(), HasSubstr("-left skipped: it no longer matches the selector"));
  EXPECT_FALSE(admin().Exists(member("-going").path()));
  EXPECT_TRUE(IsActive(batch + "-left") && IsActive(batch + "-reborn") &&
              IsActive(batch + "-joined"));
}

TEST_F(DeleteCommand, ALabelThatComesWhileTheDeleteIsOnItsWaySparesTheNamespace) {
  for (const std::string label : {"keep", "unrelated"}) {
    const std::string ns = NewNamespace();
    const ClusterConfig direct = plane().Config(Account::kAdmin);
    const HttpsMock gateway([&](const MockRequest& request) -> MockReply {
      if (request.query.find("watch=") != std::string::npos) return {.status = 502};
      AdminClient client(direct);
      const bool deletes = request.method == "DELETE";
      if (deletes) client.Patch(Namespace(ns).path(), Namespace(ns).WithLabel(label, "").body);
      const Reply passed = client.Send({.method = deletes ? Method::kDelete : Method::kGet,
                                        .target = request.path + "?" + request.query,
                                        .content_type = "application/json",
                                        .body = request.body});
      return {passed.status, passed.body};
    });
    const TempDir directory;
    const auto kubeconfig = directory.Write(
        "kubeconfig",
        KubeconfigText({.server = "https://127.0.0.1:" + std::to_string(gateway.port()),
                        .certificate_authority_pem = gateway.certificate_pem(),
                        .bearer_token = "unused"}));
    const CommandResult result =
        RunCommand({NSCTL_PROGRAM, "delete", ns, "--namespace-selector=!keep", "--wait=false",
                    "--orphan-check-delay=0", "--kubeconfig=" + kubeconfig.string()});
    EXPECT_EQ(result.exit_code, label == "keep" ? 1 : 0) << result.out << result.err;
    EXPECT_EQ(IsActive(ns), label == "keep");
  }
}

TEST_F(DeleteCommand, TheConfigsNamespaceSelectorIsAGuard) {
  const std::string kept = UniqueName("kept");
  const std::string free = UniqueName("free");
  admin().Create(Namespace(kept).WithLabel("keep", "").WithLabel("batch", kept));
  admin().Create(Namespace(free).WithLabel("batch", kept));
  const TempDir directory;
  const std::string config =
      "--config=" + directory.Write("c", "version: 1\nnamespace_selector: '!keep'").string();
  for (const CommandResult& refused :
       {Nsctl({"delete", free, kept, config}), Nsctl({"delete", kept, config, "--skip-protected"}),
        Nsctl({"delete", "-l", "batch=" + kept, "-y", config})}) {
    EXPECT_EQ(refused.exit_code, 1);
    EXPECT_THAT(refused.err, HasSubstr("does not match namespace_selector"));
  }
  const ClusterConfig cluster = plane().Config(Account::kAdmin);
  const DeletionPlan unguarded = PlanDeletion(cluster, {.names = {free, kept}}).value();
  EXPECT_TRUE(absl::IsFailedPrecondition(
      DeleteNamespaces(cluster, unguarded, {.controller = {.namespace_selector = "!keep"}})
          .status()));
  EXPECT_TRUE(IsActive(free));

  const CommandResult skipping =
      Nsctl({"delete", "-l", "batch=" + kept, "-y", "--skip-protected", "-o", "name", config});
  EXPECT_EQ(skipping.exit_code, 0);
  EXPECT_EQ(skipping.out, "namespace/" + free + "\n");
  EXPECT_THAT(skipping.err, HasSubstr(kept + " is skipped"));
  EXPECT_TRUE(IsActive(kept));
}

TEST_F(DeleteCommand, TakesKubectlsWordForTheTypeUnlessItIsANamespacesName) {
  const std::string ns = NewNamespace();
  admin().Create(Namespace("ns"));
  EXPECT_EQ(Nsctl({"delete", "ns", ns}).exit_code, 2);
  EXPECT_TRUE(IsActive("ns") && IsActive(ns));
  EXPECT_EQ(Nsctl({"delete", "namespace/ns"}).out, "namespace ns deleted\n");
  const CommandResult deleted = Nsctl({"delete", "ns", ns, "--log-level=error"});
  EXPECT_EQ(deleted.exit_code, 0);
  EXPECT_EQ(deleted.out + deleted.err, "namespace " + ns + " deleted\n");
}

TEST_F(DeleteCommand, ReadsNamesAsAnEditorSavesThemUpToALimit) {
  const std::string ns = NewNamespace();
  const auto command = CommandLine({"delete", "-", "--dry-run", "-o", "name"});
  EXPECT_EQ(RunCommand(command, {.input = "\xEF\xBB\xBF" + ns + "\r\n\r\n"}).out,
            "namespace/" + ns + "\n");
  EXPECT_EQ(Paste("yes " + ns + " | " + absl::StrJoin(command, " ")).exit_code, 2);
}

TEST_F(DeleteCommand, ChoosesByAgeAndNeedNotWait) {
  const std::string ns = NewNamespace();
  EXPECT_THAT(Nsctl({"delete", ns, "--older-than=6h"}).err, HasSubstr("is not older than 6h"));
  EXPECT_THAT(Nsctl({"delete", ns, "--dry-run=client", "-o", "yaml"}).out,
              HasSubstr("namespaces:\n  - name: \"" + ns + "\"\n"));
  EXPECT_TRUE(IsActive(ns));
  EXPECT_TRUE(WaitFor([&] {
    EXPECT_EQ(Nsctl({"delete", ns, "--older-than=1ms", "--wait=false"}).exit_code, 0);
    return !IsActive(ns);
  }));
  EXPECT_TRUE(admin().Exists(Namespace(ns).path()));
}

TEST_F(DeleteCommand, ADryRunNamesWhatWouldBreakOrStay) {
  const std::string ns = NewNamespace();
  admin().Create(ConfigMap(ns, "held").WithFinalizer(kHold));
  admin().Create(PersistentVolumeClaim(ns, "data"));
  const ScopedObject api(admin(), ApiService("external.metrics.k8s.io", "v1", ns, "adapter"));
  const ScopedObject volume(
      admin(), MakeObject("v1", "PersistentVolume", "persistentvolumes", "", ns)
                   .With("/spec", boost::json::parse(R"({"capacity": {"storage": "1Gi"},
                       "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"},
                       "persistentVolumeReclaimPolicy": "Retain", "claimRef": {"name": "data"}})"))
                   .With("/spec/claimRef/namespace", ns));
  const CommandResult preview = Nsctl({"delete", ns, "--dry-run"});
  EXPECT_THAT(preview.out,
              AllOf(HasSubstr("in all: 2 objects in 1 namespace\n"),
                    HasSubstr("finalizer example.com/hold is on 1 object\n"),
                    Not(HasSubstr("pvc-protection")),
                    HasSubstr("breaks: apiservices/v1.external.metrics.k8s.io calls Service"),
                    HasSubstr("stays: persistentvolumes/" + ns + " holds 1Gi of claim " + ns)));
  EXPECT_THAT(preview.err, HasSubstr("--drain"));
}

TEST_F(DeleteCommand, PrintsItsJsonOnASignalAndThenDiesOfIt) {
  const Object held = Terminating(Namespace(UniqueName("slow")).WithFinalizer(kHold));
  for (const int signal : {SIGINT, SIGTERM}) {
    Process command(CommandLine({"delete", held.name(), NewNamespace(), "-o", "json"}));
    ASSERT_TRUE(command.WaitForOutput("1/2 gone"));
    command.Signal(signal);
    EXPECT_EQ(command.Wait(), 128 + signal);
    const auto report = boost::json::parse(command.Stdout());
    EXPECT_EQ(report.at("interrupted"), true);
    EXPECT_EQ(StringAt(report, "/changes/0/result"), "pending");
    EXPECT_TRUE(report.at_pointer("/changes/1/duration_seconds").is_number());
    EXPECT_GT(report.at("requests").as_int64(), 4);
  }
}

TEST_F(DeleteCommand, LogsInOnceAndCountsEveryRequest) {
  const Object held = Terminating(Namespace(UniqueName("slow")).WithFinalizer(kHold));
  const TempDir directory;
  ClusterConfig cluster = plane().Config(Account::kAdmin);
  const std::string runs = (directory.path() / "runs").string();
  const auto plugin = directory.Write("plugin", "echo >>" + runs + R"(
    echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
           "status": {"token": ")" + cluster.bearer_token +
                                                    "\"}}'");
  const auto kubeconfig = directory.Write(
      "kubeconfig", R"({"current-context": "c",
    "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
    "clusters": [{"name": "c", "cluster": {"server": ")" +
                        cluster.server + R"(",
      "certificate-authority": ")" +
                        directory.Write("ca", cluster.certificate_authority_pem).string() + R"("}}],
    "users": [{"name": "c", "user": {"exec": {"apiVersion": "client.authentication.k8s.io/v1",
      "interactiveMode": "Never", "command": "sh", "args": [")" +
                        plugin.string() + R"("]}}}]})");
  const CommandResult result =
      RunCommand({NSCTL_PROGRAM, "--kubeconfig", kubeconfig, "--log-level=debug", "delete",
                  held.name(), "--timeout=1s", "-o", "json"});
  EXPECT_EQ(result.exit_code, 3) << result.err;
  EXPECT_EQ(ReadFile(runs), "\n");
  const auto logged = std::ranges::count_if(
      Lines(result.err), [](const std::string& line) { return line.starts_with("GET /api"); });
  EXPECT_GT(logged, 10);
  EXPECT_GT(boost::json::parse(result.out).at("requests").as_int64(), logged);
}

TEST_F(DeleteCommand, OneBoundHoldsForTheWholeCommand) {
  const std::vector<std::string> names = NumberedNames(UniqueName("bounded"), 20);
  admin().CreateE2eNamespaces(names);
  const std::size_t before = plane().AuditEvents().size();
  std::vector<std::string> words = {"delete", "--max-in-flight=3"};
  words.insert(words.end(), names.begin(), names.end());
  EXPECT_EQ(Nsctl(words, Account::kController).exit_code, 0);

  // By the server's own clock.
  std::multimap<std::string, int> steps;
  const auto events = plane().AuditEvents();
  for (std::size_t i = before; i < events.size(); ++i) {
    if (!StringAt(events[i], "/user/username").ends_with("namespace-controller") ||
        !StringAt(events[i], "/verb").starts_with("delete"))
      continue;
    steps.emplace(StringAt(events[i], "/requestReceivedTimestamp"), 1);
    steps.emplace(StringAt(events[i], "/stageTimestamp"), -1);
  }
  int in_flight = 0;
  int most = 0;
  for (const auto& [time, step] : steps) most = std::max(most, in_flight += step);
  EXPECT_GT(steps.size(), 200U);
  EXPECT_LE(most, 3);
}

TEST_F(DeleteCommand, ExplainsWhatIsLeftAtTheTimeout) {
  const Object ns = Terminating(Namespace(UniqueName("slow")).WithFinalizer(kHold));
  const auto report = NsctlJson({"delete", ns.name(), "--timeout=1s"}, 3);
  EXPECT_EQ(StringAt(report, "/changes/0/result"), "pending");
  EXPECT_EQ(StringAt(report.at_pointer("/stuck/0/blockers").as_array().back(), "/finalizer"),
            kHold);
}

TEST_F(DeleteCommand, WaitsForABlockerToGo) {
  const std::string ns = NewNamespace();
  const Object held = ConfigMap(ns, "held").WithFinalizer(kHold);
  admin().Create(held);
  Process command(CommandLine({"delete", ns}));
  ASSERT_TRUE(command.WaitForOutput("; waiting for finalizer example.com/hold"));
  EXPECT_TRUE(command.WaitForOutput("objects carry finalizer example.com/hold"));
  admin().RemoveFinalizers(held.path());
  EXPECT_EQ(command.Wait(), 0);
  EXPECT_FALSE(admin().Exists(Namespace(ns).path()));
}

TEST_F(DeleteCommand, APlanDoesNotReachANameThatWasReused) {
  const std::string ns = NewNamespace();
  const ClusterConfig cluster = plane().Config(Account::kAdmin);
  const DeletionPlan plan = PlanDeletion(cluster, {.names = {ns}}).value();
  BlankFinalizers(ns);
  admin().Create(Namespace(ns));
  EXPECT_EQ(DeleteNamespaces(cluster, plan).value().at(0).result, Change::Result::kSkipped);
  EXPECT_TRUE(IsActive(ns));
}

TEST_F(DeleteCommand, OnATestClusterANamespaceDeletedInTheForegroundGoes) {
  const std::string ns = UniqueName("foreground");
  admin().Create(Namespace(ns).WithLabel("batch", ns));
  admin().Create(ConfigMap(ns, "content"));
  const auto deleted = admin().Delete(Namespace(ns).path() + "?propagationPolicy=Foreground");
  ASSERT_EQ(StringAt(deleted, "/metadata/finalizers/0"), "foregroundDeletion");
  EXPECT_THAT(StringAt(Blockers(ns, "metadata_finalizer"), "/0/advice"),
              HasSubstr("garbage collector"));
  // Without a DELETE of its own, which would clear that finalizer.
  const Process controller(
      CommandLine({"run", "--test-cluster", "--namespace-selector=batch=" + ns}));
  EXPECT_TRUE(admin().WaitUntilGone({ns})) << controller.Stderr();
}

TEST_F(DeleteCommand, TestClusterIsRefusedBeforeDeletingIfANodeIsAlive) {
  const std::string ns = NewNamespace();
  const std::string now = absl::FormatTime("%FT%TZ", absl::Now(), absl::UTCTimeZone());
  const ScopedObject node(
      admin(), MakeObject("v1", "Node", "nodes", "", "alive")
                   .With("/status/conditions",
                         boost::json::array{boost::json::object{
                             {"type", "Ready"}, {"status", "True"}, {"lastHeartbeatTime", now}}}));
  const CommandResult refused = Nsctl({"delete", ns, "--test-cluster"});
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_THAT(refused.err, HasSubstr("alive"));
  EXPECT_TRUE(IsActive(ns));
}

}  // namespace
}  // namespace nsctl::test
