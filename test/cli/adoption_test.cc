// A team tries the chart beside the whole kube-controller-manager, and watches it in Prometheus.
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <regex>
#include <span>

#include "cli/chart_test.h"
#include "nsctl/text.h"

namespace nsctl::test {
namespace {

using testing::HasSubstr;

constexpr const char* kHome = "nsctl-system";
constexpr int kBurst = 20;

// Scrapes one loopback address, four times a second.
class Prometheus {
 public:
  explicit Prometheus(const std::string& target)
      : process_({*FindTool("prometheus"), "--web.listen-address=" + address_,
                  "--storage.tsdb.path=" + (directory_.path() / "data").string(),
                  "--config.file=" +
                      directory_
                          .Write("config.yaml",
                                 fmt::format("scrape_configs: [{{job_name: nsctl, scrape_interval: "
                                             "250ms, static_configs: [{{targets: ['{}']}}]}}]",
                                             target))
                          .string()}) {}

  // The first value; nothing if there is none, or it is not a number.
  std::optional<double> Query(const std::string& query) {
    const Reply reply =
        client_.Send(Method::kGet, "/api/v1/query?query=" + text::PercentEncode(query));
    const std::string value =
        reply.ok() ? StringAt(boost::json::parse(reply.body), "/data/result/0/value/1") : "";
    return value.empty() || value == "NaN" ? std::nullopt : std::optional(std::stod(value));
  }

 private:
  const TempDir directory_;
  const std::string address_ = "127.0.0.1:" + std::to_string(FreePort());
  Process process_;
  AdminClient client_{{.server = "http://" + address_}};
};

// Each alert comes without its thresholds and exceptions, since none should fire here.
Words ShippedQueries(const boost::json::value& dashboard) {
  Words queries;
  for (const auto& panel : dashboard.at("panels").as_array()) {
    for (const auto& target : panel.at("targets").as_array()) {
      queries.push_back(absl::StrReplaceAll(StringAt(target, "/expr"),
                                            {{"$__rate_interval", "10m"}, {"$cluster", ""}}));
    }
  }
  const YAML::Node alerts = YAML::LoadFile(SourcePath("chart/files/alerts.yaml"));
  for (const YAML::Node& rule : alerts["groups"][0]["rules"]) {
    queries.push_back(std::regex_replace(
        absl::StrReplaceAll(rule["expr"].Scalar(),
                            {{"absent(", "("}, {"unless", "and"}, {"[1d:1m]", "[1m:1s]"}}),
        std::regex("([<>]|==) [0-9.]+"), ">= 0"));
  }
  return queries;
}

// Bounds on the mean time to gone, which hold on however busy a machine.
struct Stopwatch {
  double least = 0;
  double most = 0;
};

Stopwatch TimeABurst(AdminClient& admin, const std::string& stem) {
  const auto now = [] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
  };
  Words left = NumberedNames(stem, kBurst);
  for (const std::string& ns : left) {
    admin.Create(Namespace(ns));
    admin.CreateAll({Pod(ns, "web"), ConfigMap(ns, "settings"), Secret(ns, "token")});
  }
  const double before = now();
  admin.DeleteNamespaces(left);
  const double after = now();
  Stopwatch mean;
  double last_seen = after;
  EXPECT_TRUE(WaitFor([&] {
    const double asked = now();
    const std::size_t were_left = std::exchange(left, admin.RemainingNamespaces(left)).size();
    const auto went = static_cast<double>(were_left - left.size());
    mean.least += went * (last_seen - after) / kBurst;
    mean.most += went * (now() - before) / kBurst;
    last_seen = asked;
    return left.empty();
  }));
  return mean;
}

TEST_F(ChartTest, ObservesThenDeletesAndEachBurstIsMeasured) {
  // The usual policy records no answers.
  const std::string policy = directory_.Write("audit.yaml", R"(
apiVersion: audit.k8s.io/v1
kind: Policy
rules: [{level: Metadata, userGroups: ["system:serviceaccounts:nsctl-system"]}])");
  ControlPlane plane({.audit = true, .apiserver_flags = {"--audit-policy-file=" + policy}});
  if (plane.minor_version() < 30) GTEST_SKIP() << "the fence needs 1.30";
  AdminClient& admin = plane.admin();
  const std::string metrics = "127.0.0.1:" + std::to_string(FreePort());
  Prometheus prometheus(metrics);
  const auto manager = plane.StartControllerManager(StockTuning::kWhole);
  const auto helm = [&](Words words) {
    words.insert(words.end(),
                 {"--namespace", kHome, "--kubeconfig", plane.Kubeconfig(Account::kAdmin)});
    const CommandResult result = Helm(words);
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return result.out;
  };
  const auto start_pod = [&] {
    const PodInputs pod = ControllerInputs(admin, kHome);
    const std::vector<YAML::Node> hooks = YAML::LoadAll(helm({"get", "hooks", "nsctl"}));
    const YAML::Node& test = hooks.at(hooks.at(0)["kind"].Scalar() == "Pod" ? 0 : 1);
    PodInputs check = pod;
    check.arguments = test["spec"]["containers"][0]["args"].as<Words>();
    check.arguments.back() =
        absl::StrReplaceAll(check.arguments.back(), {{"$(POD_NAMESPACE)", kHome}});
    EXPECT_EQ(test["spec"]["serviceAccountName"].Scalar(), "nsctl");
    EXPECT_TRUE(WaitFor([&] { return RunCommand(CommandOf(plane, check, {})).exit_code == 0; }));
    return std::pair(
        plane.AuditEvents().size(),
        std::make_unique<Process>(CommandOf(plane, pod, {"--metrics-bind-address=" + metrics})));
  };
  const auto expect_burst = [&](const std::string& stem, int observing) {
    ASSERT_TRUE(WaitFor([&] {
      return prometheus.Query("nsctl_observing and nsctl_ready + nsctl_leader == 2") == observing;
    }));
    const Stopwatch stopwatch = TimeABurst(admin, stem);
    ASSERT_TRUE(WaitFor(
        [&] { return prometheus.Query("sum(nsctl_namespace_deletion_seconds_count)") == kBurst; }));
    EXPECT_THAT(prometheus.Query("sum(nsctl_namespace_deletion_seconds_sum)").value_or(0) / kBurst,
                testing::AllOf(testing::Gt(stopwatch.least - 1), testing::Lt(stopwatch.most + 1)));
  };

  EXPECT_THAT(helm({"install", "nsctl", chart_, "--create-namespace", "--set=observe=true"}),
              HasSubstr("is observing"));
  auto [first_request, nsctl] = start_pod();
  const Object held = ConfigMap("shop", "database").WithFinalizer("example.com/backup");
  admin.Create(Namespace("shop"));
  admin.Create(held);
  admin.DeleteNamespaces({"shop"});
  expect_burst("before", 1);
  EXPECT_TRUE(nsctl->WaitForOutput(R"("held_by":"configmaps/database")")) << nsctl->Stderr();
  EXPECT_TRUE(WaitFor(
      [&] { return prometheus.Query(R"(nsctl_namespaces_blocked{reason="finalizers"})") == 1; }));
  nsctl.reset();
  const std::vector<boost::json::value> audited = plane.AuditEvents();
  int reads = 0;
  for (const boost::json::value& event : std::span(audited).subspan(first_request)) {
    if (StringAt(event, "/user/username") != "system:serviceaccount:nsctl-system:nsctl") continue;
    EXPECT_THAT(StringAt(event, "/verb"), testing::AnyOf("get", "list", "watch"));
    reads += event.as_object().contains("responseStatus") ? 1 : 0;
    EXPECT_NE(StringAt(event, "/annotations/authorization.k8s.io~1decision"), "forbid") << event;
  }
  EXPECT_GT(reads, 20);

  // NSCTL_FULL_SLOWNESS=1 keeps the default, and holds the namespace for 75 s.
  const bool in_full = std::getenv("NSCTL_FULL_SLOWNESS") != nullptr;
  EXPECT_THAT(helm({"upgrade", "nsctl", chart_, "--reset-values", "--set=dashboard.enabled=true",
                    in_full ? "--set=observe=false" : "--set=config.slow_deletion=7s"}),
              HasSubstr("under the fence"));
  nsctl = start_pod().second;
  expect_burst("after", 0);
  EXPECT_EQ(prometheus.Query("nsctl_fenced"), 1);
  EXPECT_GT(prometheus.Query("nsctl_oldest_terminating_seconds"), 10);
  EXPECT_TRUE(WaitFor(
      [&] { return !in_full || prometheus.Query("nsctl_oldest_terminating_seconds") > 75; }));
  admin.RemoveFinalizers(held.path());
  std::string explained;
  EXPECT_TRUE(WaitFor([&] {
    explained = Nsctl({"explain", "shop", "--kubeconfig", plane.Kubeconfig(Account::kAdmin)}).out;
    return explained.find(" went in ") != std::string::npos;
  }));
  EXPECT_THAT(explained,
              testing::ContainsRegex(
                  "finalizer example.com/backup on configmaps/database held it for [0-9]"));
  if (in_full) std::cout << explained;

  const auto dashboard = admin.Get(ConfigMap(kHome, "nsctl-dashboard").path());
  EXPECT_EQ(StringAt(dashboard, "/metadata/labels/grafana_dashboard"), "1");
  const Words queries = ShippedQueries(boost::json::parse(StringAt(dashboard, "/data/nsctl.json")));
  EXPECT_GT(queries.size(), 20U);
  for (const std::string& query : queries) EXPECT_TRUE(prometheus.Query(query)) << query;

  const std::string lease = "/apis/coordination.k8s.io/v1/namespaces/nsctl-system/leases/nsctl";
  EXPECT_TRUE(admin.Exists(lease));
  EXPECT_THAT(Nsctl({"delete", kHome, "--kubeconfig", plane.Kubeconfig(Account::kAdmin)}).err,
              HasSubstr("is protected"));
  helm({"uninstall", "nsctl"});
  EXPECT_FALSE(admin.Exists(lease));
}

}  // namespace
}  // namespace nsctl::test
