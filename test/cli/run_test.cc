// `nsctl run` on a real apiserver: its log, signals, metrics and probes.
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <boost/json/serialize.hpp>
#include <csignal>

#include "absl/base/config.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "cli/nsctl_program.h"
#include "cli/promtool.h"
#include "support/cluster_test.h"
#include "support/https_mock.h"

namespace nsctl::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string KubeconfigFor(const HttpsMock& server, const TempDir& directory) {
  return directory.Write(
      "kubeconfig", KubeconfigText({.server = "https://127.0.0.1:" + std::to_string(server.port()),
                                    .certificate_authority_pem = server.certificate_pem()}));
}

// No stock controller runs here, so this only saves the wait to find that out.
constexpr const char* kAlone = "--guard-reused-names=false";

class RunCommandTest : public ClusterTest {
 protected:
  static std::string Kubeconfig() { return plane().Kubeconfig(Account::kController); }
};

TEST_F(RunCommandTest, LogsOneLineForANamespaceAndStopsCleanlyOnASignal) {
  for (const int signal : {SIGTERM, SIGINT}) {
    const std::string ns = UniqueName("shop");
    admin().CreateE2eNamespaces({ns});
    admin().DeleteNamespaces({ns});
    Process nsctl(NsctlCommand({"run", "--kubeconfig", Kubeconfig(), "--hold=100ms", kAlone}));
    ASSERT_TRUE(nsctl.WaitForOutput("finalized namespace=" + ns + " ")) << nsctl.Stderr();
    nsctl.Signal(signal);

    EXPECT_EQ(nsctl.Wait(), 0);
    const std::string log = nsctl.Stderr();
    EXPECT_THAT(log, ContainsRegex(ns + " uid=[-0-9a-f]+ lag_seconds=[.0-9]+ duration_seconds="));
    EXPECT_THAT(log, ContainsRegex("outcome=finalized seconds=[.0-9]+ hold_seconds=0.100 "));
    EXPECT_EQ(log.find("=" + ns + " "), log.rfind("=" + ns + " ")) << log;
    EXPECT_THAT(log, HasSubstr("stopped\n"));
    EXPECT_THAT(ObjectsIn(admin(), {ns}), testing::IsEmpty());
  }
}

TEST_F(RunCommandTest, TouchesOnlyWhatItsSelectorMatches) {
  const std::string ours = UniqueName("ours");
  const std::string theirs = NewNamespace("theirs");
  admin().Create(Namespace(ours).WithLabel("team", "a"));
  admin().Create(ConfigMap(theirs, "kept"));
  admin().DeleteNamespaces({theirs, ours});

  Daemon nsctl(Kubeconfig(),
               {"--hold=0", "--namespace-selector=team=a", kAlone, "--log-level=debug"});
  ASSERT_TRUE(admin().WaitUntilGone({ours})) << nsctl.Stderr();
  EXPECT_EQ(nsctl.Logged("queued").size(), 1);
  EXPECT_TRUE(admin().Exists(ConfigMap(theirs, "kept").path()));
  EXPECT_THAT(nsctl.Stderr(),
              testing::Not(HasSubstr(plane().Config(Account::kController).bearer_token)));
}

TEST_F(RunCommandTest, MetricsFollowANamespaceFromBlockedToGone) {
  const std::string ns = UniqueName("held");
  admin().Create(Namespace(ns).WithLabel("test", ns));
  const Object held = ConfigMap(ns, "held").WithFinalizer("example.com/hold");
  admin().Create(held);
  Daemon nsctl(Kubeconfig(),
               {"--hold=200ms", kAlone, "--backoff-max=1s", "--namespace-selector=test=" + ns});
  ASSERT_TRUE(WaitFor([&] { return nsctl.Get("/readyz").status == 200; }));
  EXPECT_EQ(nsctl.Get("/healthz").status, 200);
  EXPECT_EQ(nsctl.Get("/").status, 404);

  const std::string blocked = R"(nsctl_namespaces_blocked{reason="finalizers"})";
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(WaitFor([&] { return nsctl.Metric(blocked) == 1; })) << nsctl.Stderr();
  EXPECT_EQ(nsctl.Metric("nsctl_namespaces_terminating"), 1);
  EXPECT_GE(nsctl.Metric("nsctl_oldest_terminating_seconds"), 0.2);

  admin().RemoveFinalizers(held.path());
  ASSERT_TRUE(WaitFor([&] { return !nsctl.Logged("finalized").empty(); })) << nsctl.Stderr();
  EXPECT_THAT(StringAt(nsctl.Logged("blocked").at(0), "/detail"), HasSubstr("example.com/hold"));
  EXPECT_GE(nsctl.Logged("finalized").at(0).at("lag_seconds").as_double(), 0.2);
  EXPECT_EQ(nsctl.Metric(blocked), 0);
  EXPECT_EQ(nsctl.Metric("nsctl_namespaces_terminating"), 0);
  EXPECT_EQ(nsctl.Metric(R"(nsctl_namespaces_finished_total{outcome="finalized"})"), 1);
  EXPECT_EQ(nsctl.Metric("nsctl_namespace_lag_seconds_count"), 1);
  EXPECT_EQ(nsctl.Metric("nsctl_namespace_duration_seconds_count"), 1);
  EXPECT_GE(nsctl.Metric(R"(nsctl_requests_total{code="200",verb="deletecollection"})"), 1);
  EXPECT_GE(nsctl.Metric(R"(nsctl_discovery_cache_total{result="miss"})"), 1);
  EXPECT_GE(nsctl.Metric(R"(workqueue_retries_total{name="namespace"})"), 1);

  const std::string page = nsctl.Get("/metrics").body;
  EXPECT_THAT(page, testing::Not(HasSubstr(ns)));
  const std::string alerts = ReadFile(SourcePath("examples/deploy/alerts.yaml"));
  for (const std::string& word : Words(absl::StrSplit(alerts, absl::ByAnyChar(" \n(){[.")))) {
    // With names unguarded, the fence is never looked at.
    if (!word.starts_with("nsctl_") || word == "nsctl_fenced") continue;
    EXPECT_NE(page.find("\n" + word), std::string::npos) << word;
  }
  ExpectPromtoolAccepts({"check", "metrics"}, page);
}

TEST_F(RunCommandTest, OutwaitsAnApiserverThatIsDown) {
  const std::string ns = NewNamespace();
  admin().DeleteNamespaces({ns});
  plane().KillApiserver();
  ExpectRefusal(Nsctl({"check", "--kubeconfig", Kubeconfig()}), "cannot read the server's", 1);

  Daemon nsctl(Kubeconfig(), {"--hold=0", "--backoff-max=1s", kAlone});
  EXPECT_TRUE(WaitFor([&] { return !nsctl.Logged("trouble").empty(); }));
  EXPECT_EQ(nsctl.Get("/healthz").status, 200);
  EXPECT_EQ(nsctl.Get("/readyz").status, 503);

  plane().StartApiserver();
  EXPECT_TRUE(admin().WaitUntilGone({ns})) << nsctl.Stderr();
  EXPECT_EQ(nsctl.Get("/readyz").status, 200);
}

TEST(RunCommandProbes, IsNotReadyWhileItsCredentialsAreRejectedOrItsFeedIsDead) {
  const TempDir directory;
  std::atomic<bool> rejecting = false;
  std::atomic<bool> feeding = true;
  // Stands in for the apiserver, whose tokens cannot be withdrawn while it runs.
  const HttpsMock server([&](const MockRequest& request) -> MockReply {
    if (request.path != "/api/v1/namespaces") return {.status = rejecting ? 401 : 500};
    if (!feeding) return {.status = 500};
    if (request.query.find("watch=true") == std::string::npos) {
      return {.body = R"({"kind":"NamespaceList","metadata":{"resourceVersion":"1"},"items":[
          {"metadata":{"name":"a","uid":"1","deletionTimestamp":"2026-01-01T00:00:00Z"},
           "spec":{"finalizers":["kubernetes"]}}]})"};
    }
    EXPECT_TRUE(WaitFor([&] { return !feeding; }));
    return {.status = 500};
  });
  const Daemon nsctl(KubeconfigFor(server, directory), {"--hold=0", "--backoff-max=250ms"});
  const auto becomes = [&](bool ready) {
    return WaitFor([&] {
      return nsctl.Get("/readyz").status == (ready ? 200 : 503) &&
             nsctl.Metric("nsctl_ready") == (ready ? 1 : 0);
    });
  };
  ASSERT_TRUE(becomes(true)) << nsctl.Stderr();
  rejecting = true;
  EXPECT_TRUE(becomes(false)) << nsctl.Stderr();
  rejecting = false;
  feeding = false;
  ASSERT_TRUE(
      WaitFor([&] { return nsctl.Stderr().find("cannot list names") != std::string::npos; }));
  feeding = true;
  EXPECT_TRUE(becomes(true)) << nsctl.Stderr();
  feeding = false;
  EXPECT_TRUE(becomes(false)) << nsctl.Stderr();
  EXPECT_EQ(nsctl.Get("/healthz").status, 200);
}

TEST(RunCommandLog, NamesAFailedReadOfTheCoreApiAndGivesNoCountThatItLacks) {
  const HttpsMock server([](const MockRequest& request) -> MockReply {
    if (request.path == "/api") return {.body = R"({"kind":"APIVersions","versions":["v1"]})"};
    if (request.path == "/apis") return {.body = R"({"kind":"APIGroupList","groups":[]})"};
    if (request.path == "/api/v1") return {.status = 503};
    if (request.method != "GET") return {.status = 409};
    if (request.query.find("watch=true") != std::string::npos) return {};
    if (request.path.starts_with("/apis/")) {
      return {.body = R"({"kind":"List","metadata":{},"items":[]})"};
    }
    return {.body = R"({"kind":"NamespaceList","metadata":{"resourceVersion":"1"},"items":[
        {"metadata":{"name":"a","uid":"1","deletionTimestamp":"2026-01-01T00:00:00Z"},
         "spec":{"finalizers":["kubernetes"]}}]})"};
  });
  const TempDir directory;
  const Daemon nsctl(KubeconfigFor(server, directory), {"--hold=0", kAlone});
  ASSERT_TRUE(WaitFor([&] { return !nsctl.Logged("blocked").empty(); })) << nsctl.Stderr();
  const boost::json::value line = nsctl.Logged("blocked").front();
  EXPECT_THAT(StringAt(line, "/detail"), HasSubstr("cannot read /api/v1: 503"));
  EXPECT_TRUE(line.at("objects_remaining").is_null()) << line;
  EXPECT_EQ(line.at("fully_counted"), false);
}

TEST_F(RunCommandTest, FinalizesANamespaceWithBytesThatAreNotUtf8AndKeepsItsMetadata) {
  const std::string odd_field = "\"f:odd\xff\":{}";
  const auto create_and_delete = [&] {
    const Object ns = Namespace(UniqueName("odd"))
                          .WithLabel("odd", "yes")
                          .With("/metadata/annotations/note", "é")
                          .WithFinalizer("example.com/keep");
    boost::json::value stored = admin().Create(ns);
    stored.at("metadata").as_object()["managedFields"] = boost::json::parse(R"([{"manager":"odd",
        "operation":"Update","apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:odd":{}}}])");
    Request update = JsonRequest(Method::kPut, ns.path(), stored);
    absl::StrReplaceAll({{"\"f:odd\":{}", odd_field}}, &update.body);
    admin().MustSendAll({update});
    EXPECT_THAT(admin().Send(Method::kDelete, ns.path()).body, HasSubstr(odd_field));
    return ns.path();
  };
  if (plane().minor_version() < 18) GTEST_SKIP() << "managedFields are not kept before 1.18";
  // One reaches it in the list, the other in the watch.
  Words paths = {create_and_delete()};
  Daemon nsctl(Kubeconfig(), {"--hold=0", "--namespace-selector=odd", kAlone});
  ASSERT_TRUE(nsctl.WaitForOutput("watching namespaces")) << nsctl.Stderr();
  paths.push_back(create_and_delete());
  EXPECT_TRUE(WaitFor([&] { return nsctl.Logged("finalized").size() == 2; })) << nsctl.Stderr();
  for (const std::string& path : paths) {
    EXPECT_THAT(admin().Send(Method::kGet, path).body,
                testing::AllOf(HasSubstr(odd_field), HasSubstr(R"("note":"é")"),
                               HasSubstr(R"("odd":"yes")"), HasSubstr("example.com/keep"),
                               HasSubstr(R"("spec":{})")));
    admin().MustSendAll(
        {JsonRequest(Method::kPatch, path, {{"metadata", {{"finalizers", nullptr}}}})});
  }
}

TEST_F(RunCommandTest, AnswersProbesAmongIdleConnections) {
  const Daemon nsctl(Kubeconfig(), {});
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(nsctl.port()), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  std::vector<int> idle;
  const absl::Cleanup close_all = [&] { std::ranges::for_each(idle, close); };
  for (int i = 0; i < 200; ++i) {
    idle.push_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    ASSERT_EQ(connect(idle.back(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }
  EXPECT_EQ(nsctl.Get("/healthz?verbose").status, 200);
  // The oldest made room, and the probe did not wait for the newest to go.
  char byte = 0;
  EXPECT_EQ(recv(idle.front(), &byte, 1, 0), 0);
  EXPECT_EQ(recv(idle.back(), &byte, 1, MSG_DONTWAIT), -1);
}

TEST_F(RunCommandTest, WorksAndStopsWhileNobodyReadsItsLog) {
  const TempDir directory;
  const std::string pipe = directory.path() / "log";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const int log = open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
  const absl::Cleanup close_log = [&] { close(log); };
  while (write(log, "\n", 1) == 1) continue;

  const std::string ns = UniqueName("unheard");
  admin().Create(Namespace(ns).WithLabel("test", ns));
  admin().DeleteNamespaces({ns});
  Process nsctl({"sh", "-c", R"(exec "$@" 2>"$0")", pipe, NSCTL_PROGRAM, "run", "--kubeconfig",
                 Kubeconfig(), "--hold=0", "--namespace-selector=test=" + ns, kAlone});
  EXPECT_TRUE(admin().WaitUntilGone({ns}));
  nsctl.Signal(SIGTERM);
  EXPECT_EQ(nsctl.Wait(), 0);
}

TEST(RunCommandLog, CountsAndReportsTheLinesThatNobodyRead) {
  // At debug level, each of these is a line.
  constexpr int kNamespaces = 6000;
  const HttpsMock server([](const MockRequest& request) -> MockReply {
    if (request.query.find("watch=true") != std::string::npos) return {};
    boost::json::array items;
    for (const std::string& name : NumberedNames("ns", kNamespaces)) {
      items.push_back(
          {{"metadata",
            {{"name", name}, {"uid", name}, {"deletionTimestamp", "2026-01-01T00:00:00Z"}}},
           {"spec", {{"finalizers", boost::json::array{"kubernetes"}}}}});
    }
    return {.body = serialize(boost::json::object{{"kind", "NamespaceList"}, {"items", items}})};
  });
  const TempDir directory;
  const std::string kubeconfig = KubeconfigFor(server, directory);
  const std::string address = "127.0.0.1:" + std::to_string(FreePort());
  const std::string pipe = directory.path() / "log";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const int log = open(pipe.c_str(), O_RDWR | O_CLOEXEC);
  const absl::Cleanup close_log = [&] { close(log); };
  const Process nsctl({"sh", "-c", R"(exec "$@" 2>"$0")", pipe, NSCTL_PROGRAM, "run",
                       "--kubeconfig", kubeconfig, "--hold=10m", "--log-level=debug",
                       "--metrics-bind-address", address});
  AdminClient prober({.server = "http://" + address});
  ASSERT_TRUE(WaitFor([&] { return prober.Send(Method::kGet, "/readyz").ok(); }));
  EXPECT_THAT(prober.Send(Method::kGet, "/metrics").body,
              ContainsRegex("\nnsctl_log_lines_dropped_total [1-9]"));
  Process reader({"cat", pipe});
  EXPECT_TRUE(reader.WaitForOutput("log lines dropped count="));
}

TEST_F(RunCommandTest, SaysWhenItsMetricsPortIsTaken) {
  const Daemon first(Kubeconfig(), {});
  const std::string address = "127.0.0.1:" + std::to_string(first.port());
  ExpectRefusal(Nsctl({"run", "--kubeconfig", Kubeconfig(), "--metrics-bind-address", address}),
                "in use", 1);
}

TEST_F(RunCommandTest, ExitsWithTheCauseWhenTheControllerGivesUp) {
  // The visitor may not list nodes, so cannot show that none is alive.
  const CommandResult result =
      Nsctl({"run", "--kubeconfig", plane().Kubeconfig(Account::kVisitor), "--test-cluster"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, ContainsRegex("error +gave up detail=.refusing test-cluster mode"));
}

TEST(RunCommandConfig, ALargeFileUnderAMemoryCapIsRefusedWithTheCause) {
#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
  GTEST_SKIP() << "a sanitizer cannot start under a cap on address space";
#endif
  std::string config = "version: 1\n";
  for (const std::string& key : NumberedNames("key", 99'000)) {
    config += key + ": " + std::string(30, 'x') + "\n";
  }
  const TempDir directory;
  ExpectRefusal(RunCommand({"sh", "-c", R"(ulimit -v 131072 && exec "$@")", "sh", NSCTL_PROGRAM,
                            "run", "--config", directory.Write("config.yaml", config)}),
                "config.yaml: not enough memory to read");
}

TEST(AlertRules, AreAcceptedByPromtool) {
  ExpectPromtoolAccepts({"check", "rules", SourcePath("examples/deploy/alerts.yaml")});
}

}  // namespace
}  // namespace nsctl::test
