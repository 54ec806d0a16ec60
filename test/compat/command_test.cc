// The commands of release 0.1.0.
#include <sys/wait.h>

#include <boost/asio/io_context.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "front.h"
#include "nsctl/asio.h"
#include "world.h"

namespace compat {
namespace {

namespace json = boost::json;
using testing::HasSubstr;
using testing::IsSupersetOf;

// Together these three are the settings of stored/config.yaml.
constexpr const char* kSweepFlags =
    " --hold=0s --workers=3 --parallel-deletes=2 --order=secrets,configmaps --test-cluster"
    " --identity-window=3s --qps=500 --burst=600 --max-in-flight=7 --adaptive-concurrency=false"
    " --slow-request=4s --request-timeout=40s --watch-timeout=2m --page-size=50"
    " --backoff-base=100ms --backoff-max=1s --discovery-cache=false --discovery-max-age=50s"
    " --stateless-groups=metrics.k8s.io --census=false --planner=false --objects-per-request=9"
    " --early-pods=false --split-collections=false --watch-blockers=false --linger=10ms";
constexpr const char* kDaemonFlags =
    " --namespace-selector='!keep' --orphan-check-delay=1m --leader-elect"
    " --leader-elect-resource-namespace=default --leader-elect-resource-name=lock"
    " --leader-elect-identity=me --leader-elect-lease-duration=2m --leader-elect-renew-deadline=1m"
    " --leader-elect-retry-period=3s --metrics-bind-address=127.0.0.1:0 --log-format=json"
    " --log-level=debug";
constexpr const char* kDeleteFlags = " --protected-namespaces='prod-*'";

std::string Contents(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::vector<std::string> Lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::string Stored(const std::string& name) {
  const char* const folder = std::getenv("STORED");
  std::string text = folder != nullptr ? Contents(std::filesystem::path(folder) / name) : "";
  if (text.empty()) throw std::runtime_error("no stored " + name + "; run this through ctest");
  return text;
}

// Every key of `released` is in `now`, with a value of the same kind. Other values may differ,
// but not those that a script would branch on.
void ExpectShape(const json::value& now, const json::value& released, const std::string& path) {
  if (released.is_null() || (released.is_double() && now.is_number())) return;
  ASSERT_EQ(now.kind(), released.kind()) << path;
  if (released.is_object()) {
    for (const auto& field : released.get_object()) {
      const std::string inner = path + "/" + std::string(field.key());
      ASSERT_TRUE(now.get_object().contains(field.key())) << inner;
      ExpectShape(now.at(field.key()), field.value(), inner);
    }
  } else if (released.is_array() && !released.get_array().empty()) {
    ASSERT_FALSE(now.get_array().empty()) << path;
    ExpectShape(now.at(0), released.at(0), path + "/0");
  }
  for (const char* key :
       {"/kind", "/state", "/result", "/type", "/name", "/ok", "/reason", "/level"}) {
    if (!path.ends_with(key)) continue;
    EXPECT_EQ(now, released) << path;
  }
}

// A shell command in `folder`, with the programs first in its PATH.
class Shell {
 public:
  Shell(const std::filesystem::path& folder, const std::string& command) {
    const std::string script =
        "echo $$; cd '" + folder.string() + "' && PATH=$PROGRAMS:$PATH exec " + command;
    output_ = popen(script.c_str(), "re");
    pid_ = std::stoi(ReadLine());
  }
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  ~Shell() {
    if (output_ != nullptr) Stop();
  }

  // Empty at the end.
  std::string ReadLine() {
    std::string line;
    for (int c = 0; !line.ends_with('\n') && (c = std::fgetc(output_)) != EOF;) {
      line += static_cast<char>(c);
    }
    return line;
  }

  int Stop() {
    kill(pid_, SIGTERM);
    std::string rest;
    return Finish(rest);
  }

  int Finish(std::string& out) {
    for (std::string line; !(line = ReadLine()).empty();) out += line;
    const int status = pclose(std::exchange(output_, nullptr));
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

 private:
  std::FILE* output_ = nullptr;
  pid_t pid_ = 0;
};

// The status and body of a GET.
std::pair<int, std::string> Fetch(const nsctl::ClusterConfig& server, const std::string& path) {
  boost::asio::io_context io;
  const nsctl::Connection connection = nsctl::Connect(io.get_executor(), server).value();
  std::pair<int, std::string> reply;
  nsctl::Handle request;
  connection.clock->Post([&] {
    request = connection.transport->Send(
        {.target = path}, {[&](const nsctl::ResponseHead& head) { reply.first = head.status; },
                           [&](std::string_view bytes) { reply.second += bytes; },
                           [&](const absl::Status&) { request.Reset(); }});
  });
  io.run();
  return reply;
}

class ReleasedCommand : public testing::Test {
 protected:
  ReleasedCommand() {
    std::string pattern = std::filesystem::temp_directory_path() / "compat-XXXXXX";
    folder_ = mkdtemp(pattern.data());
    std::ofstream(folder_ / "kubeconfig") << server_->Kubeconfig();
    std::ofstream(folder_ / "config.yaml") << Stored("config.yaml");
    std::ofstream(folder_ / "empty.yaml") << "version: 1\n";
  }
  ~ReleasedCommand() override { std::filesystem::remove_all(folder_); }

  std::string Output(const std::string& command, int exit_code) {
    std::string out;
    EXPECT_EQ(Shell(folder_, command).Finish(out), exit_code) << command << "\n" << out;
    return out;
  }

  // With the flags that every command on a cluster takes.
  static std::string Nsctl(const std::string& arguments) {
    return "nsctl " + arguments + " --kubeconfig=kubeconfig --context=fake --config=empty.yaml";
  }

  void ExpectJson(const std::string& arguments, int exit_code, const std::string& stored) {
    const std::string out = Output(Nsctl(arguments + " -o json"), exit_code);
    ExpectShape(json::parse(out), json::parse(Stored(stored)), stored);
  }

  void KillAnApi() {
    server_->With([](nsctl::fake::ApiServer& api) {
      EXPECT_DONE(api.InstallAggregatedApi({"dead.example.com", "crates", "Crate"}));
      EXPECT_DONE(api.SetAggregatedApiUp("dead.example.com", false));
    });
  }

  std::unique_ptr<nsctl::fake::HttpServer> server_ = StartWorld();
  std::filesystem::path folder_;
};

TEST_F(ReleasedCommand, FlagsAndTheConfigFileSetTheSameSettings) {
  for (const std::string& settings : {std::string(" --config=config.yaml"),
                                      std::string(kSweepFlags) + kDaemonFlags + kDeleteFlags}) {
    EXPECT_THAT(Lines(Output("nsctl config --output=text" + settings, 0)),
                IsSupersetOf(Lines(Stored("config.yaml"))));
  }
  ExpectShape(json::parse(Output("nsctl config --config config.yaml -o json", 0)),
              json::parse(Stored("config.json")), "config");
}

TEST_F(ReleasedCommand, ExitCodesKeepTheirMeanings) {
  EXPECT_THAT(Output("nsctl --version", 0), testing::StartsWith("nsctl "));
  EXPECT_THAT(Output("nsctl -h", 0), HasSubstr("explain"));
  Output("nsctl delete --help", 0);
  Output(Nsctl("explain shop"), 0);
  Output(Nsctl("delete default"), 1);
  Output(Nsctl("delete no-such-namespace"), 1);
  Output(Nsctl("run --no-such-flag"), 2);
  Output("nsctl config --workers=0", 2);
  Output("nsctl explain --kubeconfig=no-such-file", 2);
  Output(Nsctl("explain held"), 3);
}

TEST_F(ReleasedCommand, Check) {
  const Front front(*server_);
  std::ofstream(folder_ / "kubeconfig")
      << "contexts: [{name: fake, context: {cluster: front}}]\n"
      << "clusters: [{name: front, cluster: {server: '" << front.url() << "'}}]\n";
  Output(Nsctl(std::string("check") + kSweepFlags + kDaemonFlags), 0);
  KillAnApi();
  ExpectJson("check", 3, "check.json");
}

TEST_F(ReleasedCommand, Explain) {
  ExpectJson("explain --stateless-groups=a.io", 3, "explain.json");
}

TEST_F(ReleasedCommand, Delete) {
  ExpectJson("delete shop --dry-run", 0, "delete-dry-run.json");
  Output(Nsctl("delete -l env=ci --dry-run"), 0);
  ExpectJson(std::string("delete --selector=env=ci --yes") + kSweepFlags + kDeleteFlags, 0,
             "delete.json");
  ExpectJson("delete held --hold=0 --timeout=2s", 3, "delete-stuck.json");
}

TEST_F(ReleasedCommand, Orphans) {
  ExpectJson("orphans --delete --yes --stateless-groups=a.io", 0, "orphans.json");
  KillAnApi();
  ExpectJson("orphans", 3, "orphans-unreadable.json");
}

TEST_F(ReleasedCommand, UnstickAppendsToAnOldAuditFile) {
  const std::string old = Stored("audit.jsonl");
  std::ofstream(folder_ / "audit.jsonl") << old;
  ExpectJson(
      "unstick held --finalizer=example.com/hold --yes --audit-file=audit.jsonl"
      " --stateless-groups=a.io",
      0, "unstick.json");
  const std::string both = Contents(folder_ / "audit.jsonl");
  ASSERT_THAT(both, testing::StartsWith(old));
  EXPECT_EQ(json::parse(both.substr(old.size())).at("version"), 1);
  ExpectShape(json::parse(both.substr(old.size())), json::parse(old), "audit");
}

TEST_F(ReleasedCommand, RunLogsAndServesMetrics) {
  server_->With([](nsctl::fake::ApiServer& api) { EXPECT_DONE(api.DeleteNamespace("shop")); });
  Shell daemon(folder_, Nsctl(std::string("run") + kSweepFlags + kDaemonFlags) + " 2>&1");
  // The first line with each message.
  json::object log;
  const json::value released = json::parse(Stored("log.json"));
  for (const auto& expected : released.as_object()) {
    while (!log.contains(expected.key())) {
      const json::value line = json::parse(daemon.ReadLine());
      log.emplace(line.at("message").as_string(), line);
    }
  }
  ExpectShape(log, released, "log");

  const nsctl::ClusterConfig metrics{.server = "http://127.0.0.1:" +
                                               serialize(log.at("started").at("metrics_port"))};
  EXPECT_EQ(Fetch(metrics, "/healthz").first, 200);
  EXPECT_EQ(Fetch(metrics, "/readyz").first, 200);
  const std::string page = "\n" + Fetch(metrics, "/metrics").second;
  for (const std::string& start : Lines(Stored("metrics.txt"))) {
    EXPECT_NE(page.find("\n" + start), std::string::npos) << start;
  }
  EXPECT_EQ(daemon.Stop(), 0);
}

TEST_F(ReleasedCommand, TheFakeApiserverServes) {
  Shell fake(folder_,
             "fakeapiserver --write-kubeconfig=own --port=0 --plain-http --cost=free"
             " --e2e-namespaces=2");
  ASSERT_THAT(fake.ReadLine(), testing::StartsWith("serving on http://"));
  const auto cluster = nsctl::LoadKubeconfig({.path = folder_ / "own"});
  EXPECT_THAT(Fetch(cluster.value(), "/api/v1/pods").second, HasSubstr("e2e-1"));
  EXPECT_EQ(fake.Stop(), 0);
}

TEST_F(ReleasedCommand, OldRaceResultsAreRead) {
  std::ofstream(folder_ / "results.json") << Stored("results.json");
  Output("nsctl_race --report-only --out=.", 0);
  EXPECT_THAT(Contents(folder_ / "results.md"), HasSubstr("single"));
}

}  // namespace
}  // namespace compat
