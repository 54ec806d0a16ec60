// Every function and virtual of release 0.1.0. Never edit this to make it pass; see CMakeLists.txt.
#include <unistd.h>

#include <boost/asio/io_context.hpp>
#include <fstream>
#include <set>

#include "front.h"
#include "nsctl/asio.h"
#include "nsctl/check.h"
#include "nsctl/controller.h"
#include "nsctl/delete.h"
#include "nsctl/explain.h"
#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"
#include "nsctl/orphans.h"
#include "nsctl/unstick.h"
#include "world.h"

namespace compat {
namespace {

using namespace std::chrono_literals;
namespace fake = nsctl::fake;
using nsctl::Change;

class HostObserver final : public nsctl::Observer {
 public:
  void OnSynced() override { heard.insert("synced"); }
  void OnLeadershipChanged(bool /*leading*/) override { heard.insert("leadership"); }
  void OnQueued(const nsctl::NamespaceRef& ns) override { heard.insert("queued " + ns.name); }
  void OnPassStarted(const nsctl::PassStarted& /*event*/) override { heard.insert("pass"); }
  void OnBlocked(const nsctl::Blocked& event) override { heard.insert("blocked " + event.ns.name); }
  void OnFinished(const nsctl::Finished& event) override {
    if (event.outcome == nsctl::Outcome::kFinalized) heard.insert("finalized " + event.ns.name);
  }
  void OnOrphansFound(const nsctl::OrphansFound& event) override { heard.insert(event.type); }
  void OnRequestFinished(const nsctl::RequestFinished& event) override { heard.insert(event.verb); }
  void OnDiscoveryUsed(bool /*cache_hit*/) override { heard.insert("discovery"); }
  void OnWarning(const std::string& /*message*/) override { heard.insert("warning"); }
  void OnStopped(const absl::Status& /*status*/) override { heard.insert("stopped"); }

  std::set<std::string> heard;
};

// A host's own implementation of both seams.
class HostSeams final : public nsctl::Clock, public nsctl::Transport {
 public:
  explicit HostSeams(nsctl::Connection inner) : inner_(std::move(inner)) {}

  nsctl::TimePoint Now() const override { return inner_.clock->Now(); }
  nsctl::WallTime WallNow() const override { return inner_.clock->WallNow(); }
  nsctl::Handle Schedule(nsctl::Duration delay, std::function<void()> callback) override {
    return inner_.clock->Schedule(delay, std::move(callback));
  }
  void Post(std::function<void()> callback) override { inner_.clock->Post(std::move(callback)); }
  nsctl::Handle Send(nsctl::Request request, nsctl::ResponseHandler handler) override {
    return inner_.transport->Send(std::move(request), std::move(handler));
  }

 private:
  nsctl::Connection inner_;
};

struct HostHttpServer : fake::HttpServer {
  const nsctl::ClusterConfig& cluster() const override = 0;
  std::string Kubeconfig() const override = 0;
  void With(const std::function<void(fake::ApiServer&)>& action) override = 0;
};

TEST(ReleasedLibrary, AControllerRunsOnAHostsSeamsAndTellsItsObserver) {
  const auto clock = std::make_shared<fake::VirtualClock>();
  fake::ApiServer server(clock, {.cost = fake::TwoCoreLoopbackCost()});
  EXPECT_DONE(server.CreateE2eNamespace("shop"));
  EXPECT_DONE(server.InstallCrd({"example.com", "widgets", "Widget"}));
  EXPECT_DONE(server.Create("widgets.example.com", "shop", "held",
                            R"({"metadata":{"finalizers":["example.com/hold"]}})"));
  EXPECT_DONE(server.InstallAggregatedApi({"metrics.k8s.io", "samples", "Sample"}));
  EXPECT_DONE(server.SetAggregatedApiUp("metrics.k8s.io", false));
  const auto seams = std::make_shared<HostSeams>(server.Connect({"nsctl", 5s}));
  const nsctl::ControllerConfig config{.leader_election = {.enabled = true}};
  EXPECT_DONE(nsctl::Validate(config));
  HostObserver observer;
  const auto controller =
      nsctl::Controller::Start(nsctl::Connection{seams, seams}, config, &observer).value();

  EXPECT_DONE(server.DeleteNamespace("shop"));
  EXPECT_EQ(server.CountTerminatingNamespaces(), 1);
  ASSERT_TRUE(clock->RunUntil([&] { return observer.heard.contains("blocked shop"); }));
  EXPECT_DONE(
      server.Patch("widgets.example.com", "shop", "held", R"({"metadata":{"finalizers":null}})"));
  EXPECT_TRUE(clock->RunUntil([&] { return !server.HasNamespace("shop"); }, 2h));
  clock->RunFor(1min);
  controller->Stop();
  ASSERT_TRUE(clock->RunUntil([&] { return observer.heard.contains("stopped"); }));

  EXPECT_THAT(observer.heard,
              testing::IsSupersetOf({"synced", "leadership", "queued shop", "pass", "list",
                                     "discovery", "warning", "finalized shop"}));
  EXPECT_EQ(server.CountObjects({}, "shop"), 0);
  EXPECT_EQ(server.CountLeakedObjects(), 0);
  EXPECT_GT(server.CountRequests({"nsctl", fake::Verb::kUpdate, "namespaces/finalize"}), 0);
  EXPECT_TRUE(server.violations().empty());
}

TEST(ReleasedLibrary, ValidateNamesTheField) {
  const absl::Status status = nsctl::Validate({.client = {.qps = 0}});
  EXPECT_TRUE(absl::IsInvalidArgument(status));
  EXPECT_THAT(std::string(status.message()), testing::StartsWith("client.qps"));
}

TEST(ReleasedLibrary, AHandleCancelsOnce) {
  int cancels = 0;
  nsctl::Handle first([&] { ++cancels; });
  nsctl::Handle second;
  second = nsctl::Handle(std::move(first));
  EXPECT_EQ(cancels, 0);
  second.Reset();
  second.Reset();
  EXPECT_EQ(cancels, 1);
}

TEST(ReleasedLibrary, TheFakeTellsItsListenersAndInjectsFaults) {
  const auto clock = std::make_shared<fake::VirtualClock>();
  fake::ApiServer server(clock);
  std::vector<std::string> seen;
  server.OnRequest([&](const fake::RequestSeen& r) { seen.emplace_back(fake::VerbName(r.verb)); });
  server.OnChange([&](const fake::ObjectChanged& change) { seen.emplace_back(change.name); });
  EXPECT_DONE(server.Create("secrets", "default", "key"));
  EXPECT_TRUE(server.Get("secrets", "default", "key").has_value());
  server.Compact();
  server.Restart(1s);
  clock->RunFor(2s);
  server.SetFaults({.refusals = {{.code = 403}}});
  int status = 0;
  const nsctl::Connection connection = server.Connect();
  const nsctl::Handle request =
      connection.transport->Send({.target = "/api/v1/secrets"},
                                 {[&](const nsctl::ResponseHead& head) { status = head.status; },
                                  [](std::string_view) {}, [](const absl::Status&) {}});
  clock->RunFor(1s);
  EXPECT_EQ(status, 403);
  EXPECT_THAT(seen, testing::ElementsAre("key", "list"));
  EXPECT_EQ(server.CountRequests(), 1);
  EXPECT_GE(server.CountObjects(), 1);
  EXPECT_EQ(fake::OneCoreMasterCost().cores, 1);
}

TEST(ReleasedLibrary, AControllerRunsOnItsOwnThreadFromAKubeconfig) {
  const auto server = fake::HttpServer::Start({}, {.port = 0, .tls = true}).value();
  const auto path = std::filesystem::temp_directory_path() / ("compat-" + std::to_string(getpid()));
  std::ofstream(path) << server->Kubeconfig();
  const auto cluster = nsctl::LoadKubeconfig({.path = path});
  std::filesystem::remove(path);
  ASSERT_TRUE(cluster.ok()) << cluster.status();
  EXPECT_EQ(cluster->server, server->cluster().server);
  const auto controller = nsctl::Controller::Start(*cluster).value();
  controller->Stop();
  EXPECT_DONE(controller->Wait());
  static_assert(requires { nsctl::LoadKubeconfig(); });
}

TEST(ReleasedLibrary, AControllerRunsOnAHostsExecutor) {
  const auto server = StartWorld();
  boost::asio::io_context io;
  HostObserver observer;
  const nsctl::Connection connection = nsctl::Connect(io.get_executor(), server->cluster()).value();
  const auto controller = nsctl::Controller::Start(connection, {}, &observer).value();
  while (!observer.heard.contains("queued held")) ASSERT_EQ(io.run_one(), 1);
  controller->Stop();
  io.run();
  EXPECT_DONE(controller->Wait());
}

TEST(ReleasedLibrary, ExplainsAndUnsticks) {
  const auto server = StartWorld();
  const nsctl::ClusterConfig& cluster = server->cluster();
  EXPECT_EQ(nsctl::Explain(cluster).value().at(0).blockers.at(0).finalizer, "example.com/hold");
  EXPECT_EQ(nsctl::Explain(cluster, {"shop"}, {}).value().at(0).state,
            nsctl::Explanation::State::kActive);
  EXPECT_TRUE(absl::IsFailedPrecondition(nsctl::PlanUnstick(cluster, "shop", "a/b", {}).status()));
  const nsctl::UnstickPlan plan = nsctl::PlanUnstick(cluster, "held", "example.com/hold").value();
  std::string audited;
  const auto changes = nsctl::Unstick(cluster, plan, [&](const nsctl::UnstickRecord& record) {
    audited = record.object.name;
    return absl::OkStatus();
  });
  EXPECT_EQ(changes.value().at(0).result, Change::Result::kDone);
  EXPECT_EQ(audited, "kept");
  static_assert(requires { nsctl::Unstick(cluster, plan, {}, nsctl::InspectOptions()); });
}

TEST(ReleasedLibrary, FindsAndDeletesOrphans) {
  const auto server = StartWorld();
  const nsctl::ClusterConfig& cluster = server->cluster();
  const nsctl::OrphanReport report = nsctl::FindOrphans(cluster).value();
  EXPECT_EQ(report.orphans.at(0).object.name, "left");
  EXPECT_EQ(nsctl::DeleteOrphans(cluster, report.orphans).value().at(0).result,
            Change::Result::kDone);
  EXPECT_TRUE(nsctl::FindOrphans(cluster, {}).value().orphans.empty());
  EXPECT_TRUE(nsctl::DeleteOrphans(cluster, {}, {}).value().empty());
}

TEST(ReleasedLibrary, PlansPreviewsAndDeletes) {
  const auto server = StartWorld();
  const nsctl::ClusterConfig& cluster = server->cluster();
  nsctl::DeleteProgress progress;
  const nsctl::DeleteOptions options{.controller = {.hold = 0s},
                                     .on_progress = [&](const auto& now) { progress = now; }};
  EXPECT_TRUE(absl::IsFailedPrecondition(
      nsctl::PlanDeletion(cluster, {.names = {"default"}}, options).status()));
  const nsctl::DeletionPlan plan = nsctl::PlanDeletion(cluster, {.names = {"shop", "no"}}).value();
  EXPECT_THAT(plan.absent, testing::ElementsAre("no"));
  EXPECT_EQ(nsctl::PreviewDeletion(cluster, plan).value().objects.at("shop").at("pods"), 2);
  EXPECT_EQ(nsctl::DeleteNamespaces(cluster, plan, options).value().at(0).result,
            Change::Result::kDone);
  EXPECT_TRUE((progress == nsctl::DeleteProgress{1, 1, 0}));
  static_assert(requires {
    nsctl::PreviewDeletion(cluster, plan, options);
    nsctl::DeleteNamespaces(cluster, plan);
  });
}

TEST(ReleasedLibrary, Checks) {
  const auto server = StartWorld();
  EXPECT_TRUE(absl::IsInvalidArgument(nsctl::Check(server->cluster(), {.workers = 0}).status()));
  const Front front(*server);
  const nsctl::CheckReport report = nsctl::Check({.server = front.url()}).value();
  EXPECT_TRUE(report.ok());
  EXPECT_GT(report.types, 0);
}

}  // namespace
}  // namespace compat
