// `nsctl bench --live` must leave a cluster as it found it.
#include <gmock/gmock.h>

#include <csignal>
#include <set>

#include "bench/harness_fixture.h"
#include "nsctl/controller.h"
#include "nsctl/fake/http_server.h"
#include "nsctl/orphans.h"
#include "stock/stock_model.h"
#include "support/cluster_test.h"

namespace nsctl::bench {
namespace {

using testing::HasSubstr;

class Live : public test::ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    // No controller runs here, so only the benchmark could finish this one.
    bystander_ = UniqueName("bystander");
    admin().CreateE2eNamespaces({bystander_});
    admin().DeleteNamespaces({bystander_});
    // The audit log leaves the admin out.
    binding_ = test::ClusterRoleBinding(UniqueName("bench"), "cluster-admin", "User", "visitor");
    admin().Create(binding_);
    test::AdminClient visitor(plane().Config(test::Account::kVisitor));
    ASSERT_TRUE(test::WaitFor([&] { return visitor.Send(Method::kGet, "/api/v1/nodes").ok(); }));
    before_ = Inventory();
    first_event_ = plane().AuditEvents().size();
  }

  void TearDown() override {
    if (before_.empty()) return;
    EXPECT_EQ(Inventory(), before_);
    const absl::StatusOr<OrphanReport> report = FindOrphans(plane().Config(test::Account::kAdmin));
    EXPECT_THAT(report.value().orphans, testing::IsEmpty());
    for (const std::string& write : Writes()) EXPECT_THAT(write, HasSubstr(" nsctl-bench-"));
    admin().Delete(binding_.path());
    // Other cases start controllers, which would spend their first requests on it.
    const test::CommandResult removed =
        test::Nsctl({"delete", bystander_, "--test-cluster", "--yes",
                     "--kubeconfig=" + plane().Kubeconfig(test::Account::kAdmin).string()});
    EXPECT_EQ(removed.exit_code, 0) << removed.err;
  }

  static test::Words Bench(const test::Words& flags,
                           test::Account account = test::Account::kVisitor) {
    return test::NsctlCommand({"bench", "--live", "--guard-reused-names=false",
                               "--kubeconfig=" + plane().Kubeconfig(account).string()},
                              flags);
  }

  std::vector<std::string> Inventory() const {
    std::vector<std::string> found = test::ObjectsIn(admin(), {bystander_});
    for (const char* collection :
         {"/api/v1/namespaces", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
          "/apis/rbac.authorization.k8s.io/v1/clusterroles"}) {
      for (const boost::json::value& item : admin().ListMetadata(collection)) {
        const std::string name = StringAt(item, "/metadata/name");
        // A new server may still be making these.
        if (!name.starts_with("kube-")) found.push_back(name + StringAt(item, "/metadata/uid"));
      }
    }
    return found;
  }

  // Each as its path and its namespace. The creation of a namespace is logged without a name.
  std::set<std::string> Writes() const {
    std::set<std::string> writes;
    const std::vector<boost::json::value> events = plane().AuditEvents();
    for (std::size_t i = first_event_; i < events.size(); ++i) {
      const std::string verb = StringAt(events[i], "/verb");
      const std::string uri = StringAt(events[i], "/requestURI");
      if (verb == "get" || verb == "list" || verb == "watch" ||
          uri.find("dryRun=All") != std::string::npos ||
          StringAt(events[i], "/objectRef/resource") == "selfsubjectaccessreviews") {
        continue;
      }
      writes.insert(uri == "/api/v1/namespaces"
                        ? "create nsctl-bench-*"
                        : uri + " " + StringAt(events[i], "/objectRef/namespace"));
    }
    return writes;
  }

  const test::TempDir folder_;
  std::string bystander_;
  test::Object binding_;
  std::vector<std::string> before_;
  std::size_t first_event_ = 0;
};

TEST_F(Live, ARunTouchesOnlyItsOwnNamespacesWhateverTheSettings) {
  const test::CommandResult result =
      test::RunCommand(Bench({"--yes", "--contenders=nsctl", "--namespaces=4", "--hold=100ms",
                              "--leader-elect", "--namespace-selector=!x", "-o", "json"}));
  ASSERT_EQ(result.exit_code, 0) << result.err;
  const boost::json::value document = boost::json::parse(result.out);
  EXPECT_EQ(document.at("simulated"), false);
  const boost::json::value& figures = document.at_pointer("/runs/0/figures");
  EXPECT_GE(figures.at("lag_p50_seconds").to_number<double>(), 0.1);
  EXPECT_GE(figures.at("requests_per_namespace").to_number<double>(), 9);
  EXPECT_EQ(figures.at("leaked_objects"), 0);
  EXPECT_FALSE(document.at_pointer("/runs/0").as_object().contains("note"));
  EXPECT_THAT(Writes(), testing::Contains(HasSubstr("/replicasets")));
  EXPECT_EQ(figures.at("hold_seconds"), 0.1);
  const absl::StatusOr<Result> calibrated =
      Simulate({.namespaces = 2, .calibration = folder_.Write("live.json", result.out)});
  const auto rate = [&](const std::string& suffix) {
    return document.at("cluster").at("deletes_per_second" + suffix).to_number<double>();
  };
  EXPECT_LE(rate("_min"), rate(""));
  EXPECT_LE(rate(""), rate("_max"));
  // The machine may be busy.
  const bool is_noisy = rate("_max") > 2 * rate("_min");
  EXPECT_EQ(calibrated.ok(), !is_noisy) << calibrated.status();
  EXPECT_EQ(result.err.find("too noisy") != std::string::npos, is_noisy) << result.err;
  EXPECT_EQ(figures.at("finalized_by_this_nsctl"), 4);
}

TEST_F(Live, AnInterruptWhileCreatingOrDeletingCleansUp) {
  for (const char* moment : {"creating", "deleting"}) {
    // At this rate, the run cannot end by itself.
    test::Process bench(
        Bench({"--yes", "--contenders=nsctl", "--namespaces=8", "--rate=0.01", "--hold=0"}));
    ASSERT_TRUE(bench.WaitForOutput(moment)) << bench.Stderr();
    ASSERT_TRUE(test::WaitFor([&] {
      return !admin()
                  .Get("/api/v1/namespaces?labelSelector=nsctl-bench")
                  .at("items")
                  .as_array()
                  .empty();
    }));
    bench.Signal(SIGINT);
    EXPECT_EQ(bench.Wait(), 128 + SIGINT) << bench.Stderr();
    EXPECT_EQ(Inventory(), before_) << moment;
  }
}

TEST_F(Live, WhatCannotWorkIsRefusedBeforeAnythingIsCreated) {
  test::ExpectRefusal(test::RunCommand(Bench({})), "add --yes");
  test::ExpectRefusal(test::RunCommand(Bench({"--yes"}, test::Account::kController)),
                      "may not create namespaces", 1);
  test::ExpectRefusal(test::RunCommand(Bench({"--yes", "--contenders=alone"})), "only simulated");
  test::ExpectRefusal(test::RunCommand(Bench({"--yes", "--pod-stop=1s"})), "for a simulation");
  const std::string chart = test::SourcePath("test/bench/gate/shape.yaml");
  test::ExpectRefusal(test::RunCommand(Bench({"--yes", "--shape=" + chart})),
                      "there is no kind Cart in shop.example.com/v1; a live run installs no CRD");
  const std::string invalid = folder_.Write(
      "shape.yaml", "# Valid YAML\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}}");
  const test::CommandResult result = test::RunCommand(Bench({"--yes", "--shape=" + invalid}));
  test::ExpectRefusal(result, invalid + R"(:2: Deployment "a": )");
  EXPECT_THAT(result.err, HasSubstr("spec.selector: Required value"));
  EXPECT_THAT(Writes(), testing::IsEmpty());
}

// No manager runs, so no namespace ever gets its default account.
TEST(LiveWithAccountAdmission, ADumpedPodIsCreatedThoughItsAccountIsMissing) {
  test::RequireControlPlane();
  if (IsSkipped() || HasFailure()) return;
  const test::ControlPlane plane({.service_account_admission = true});
  const test::TempDir folder;
  const Options options{.shape = folder.Write("dump.yaml", R"(
apiVersion: v1
kind: PodList
items:
- {metadata: {name: a}, spec: {containers: &main [{name: main, image: main}], nodeName: worker-3}}
- {metadata: {name: b}, spec: {containers: *main, serviceAccountName: absent, priority: 7}}
)"),
                        .namespaces = 2,
                        .contenders = {"nsctl"},
                        .controller = {.hold = {}, .guard_reused_names = false}};
  const absl::StatusOr<Result> result = RunLive(plane.Config(test::Account::kAdmin), options);
  ASSERT_TRUE(result.ok()) << result.status();
  // With no kubelet, a pod that had kept its node would never go.
  EXPECT_THAT(result->findings, testing::IsEmpty());
}

TEST(LiveBesideTheManager, ARunSaysWhoFinalizedAndWaitsForNoPodWhereThereIsNoNode) {
  test::RequireControlPlane();
  if (IsSkipped() || HasFailure()) return;
  test::ControlPlane plane;
  const auto manager = plane.StartControllerManager(test::StockTuning::kWhole);
  const ClusterConfig cluster = plane.Config(test::Account::kAdmin);
  ASSERT_TRUE(test::WaitFor([&] {
    return plane.admin()
        .Send(Method::kGet, "/api/v1/namespaces/default/configmaps/kube-root-ca.crt")
        .ok();
  }));
  const test::TempDir folder;
  Options options{.shape = folder.Write("web.yaml", WorkloadYaml("Deployment", 2)),
                  .namespaces = 2,
                  .contenders = {"stock"}};
  const auto race_beside_nsctl = [&](const std::string& selector) {
    ControllerConfig config{.hold = {}, .guard_reused_names = false};
    config.namespace_selector = selector;
    const auto installed = Controller::Start(cluster, config).value();
    return RunLive(cluster, options).value().runs.at(0);
  };

  const Result::Run stocks = race_beside_nsctl("!nsctl-bench");
  EXPECT_EQ(stocks.figures.at("finalized_by_stock"), 2);
  EXPECT_EQ(stocks.figures.at("finalized_by_another"), 0);
  EXPECT_EQ(stocks.note, "no node could take 4 of its pods, so they needed no time to stop");

  // A paused manager cannot win a namespace, however busy the machine.
  options.on_note = [&](const std::string& note) {
    if (note == "stock: deleting them") manager->Signal(SIGSTOP);
  };
  const Result::Run nsctls = race_beside_nsctl("");
  manager->Signal(SIGCONT);
  EXPECT_EQ(nsctls.figures.at("finalized_by_stock"), 0);
  EXPECT_EQ(nsctls.figures.at("finalized_by_another"), 2);
  EXPECT_THAT(nsctls.note,
              HasSubstr("finalized 2 of its 2 namespaces, so these figures are not stock's"));
}

// The fake over HTTPS stands for clusters whose own controller misbehaves.
class LiveOnTheFake : public testing::Test {
 protected:
  void TearDown() override {
    server_->With([](fake::ApiServer& api) {
      api.OnChange(nullptr);
      EXPECT_EQ(api.CountObjects("namespaces"), 4);
      EXPECT_EQ(api.CountLeakedObjects(), 0);
    });
  }

  const std::unique_ptr<fake::HttpServer> server_ =
      fake::HttpServer::Start({.claim_protection_controller = false}).value();
  Options options_{.namespaces = 2, .contenders = {"stock"}, .controller = {.hold = {}}};
};

TEST_F(LiveOnTheFake, WhatAContenderLeaksIsCountedAndRemoved) {
  server_->With([](fake::ApiServer& api) {
    api.OnChange([&api, clock = api.Connect().clock](const fake::ObjectChanged& change) {
      if (change.resource != "namespaces" || !change.terminating) return;
      clock->Post([&api, ns = std::string(change.name)] {
        api.Call(Method::kPut, "/api/v1/namespaces/" + ns + "/finalize",
                 R"({"metadata": {"name": ")" + ns + R"("}})");
      });
    });
  });
  const Result result = RunLive(server_->cluster(), options_).value();
  EXPECT_THAT(result.findings, testing::ElementsAre("stock leaked 28 objects"));
  EXPECT_FALSE(result.runs.at(0).figures.contains("requests"));
}

TEST_F(LiveOnTheFake, BesideStockWithNoFenceTheResultSaysWhoSetThePaceAndBothCures) {
  options_.contenders = {"nsctl"};
  // nsctl finds each namespace empty, or stock takes it away before nsctl looks.
  for (const bool stock_is_first : {false, true}) {
    std::optional<StockModel> stock;
    server_->With([&](fake::ApiServer& api) {
      api.Create("serviceaccounts", "kube-system", "namespace-controller").IgnoreError();
      stock.emplace(api.Connect({.name = "stock"}),
                    StockConfig{.hold = std::chrono::seconds(stock_is_first ? 0 : 1)});
    });
    options_.controller.hold = std::chrono::seconds(stock_is_first ? 60 : 0);
    const absl::StatusOr<Result> result = RunLive(server_->cluster(), options_);
    server_->With([&](fake::ApiServer&) { stock.reset(); });
    ASSERT_TRUE(result.ok()) << result.status();
    EXPECT_THAT(result->findings, testing::IsEmpty());
    EXPECT_EQ(result->runs.at(0).figures.at("finalized_by_stock"), 2);
    EXPECT_THAT(ToText(*result),
                testing::AllOf(HasSubstr("stock controller"), HasSubstr("nsctl fence --apply"),
                               HasSubstr("--guard-reused-names=false")));
  }
}

TEST_F(LiveOnTheFake, StocksRunSaysThatAnInstalledNsctlEmptiedItsNamespaces) {
  // This stock controller comes only once nsctl has left a namespace to it.
  server_->With([](fake::ApiServer& api) {
    api.Create("serviceaccounts", "kube-system", "namespace-controller").IgnoreError();
    api.OnChange([&api, clock = api.Connect().clock](const fake::ObjectChanged& change) {
      if (change.resource != "namespaces" || !change.terminating) return;
      clock->Post([&api, path = "/api/v1/namespaces/" + std::string(change.name)] {
        const std::string stored = api.Call(Method::kGet, path).body;
        if (stored.find("NamespaceDeletionLeftToStock") == std::string::npos) return;
        boost::json::value ns = boost::json::parse(stored);
        ns.as_object().erase("spec");
        api.Call(Method::kPut, path + "/finalize", boost::json::serialize(ns));
      });
    });
  });
  const auto installed = Controller::Start(server_->cluster(), {.hold = {}}).value();
  const absl::StatusOr<Result> result = RunLive(server_->cluster(), options_);
  EXPECT_EQ(result.value().runs.at(0).figures.at("finalized_by_stock"), 2);
  EXPECT_THAT(result->runs.at(0).note, HasSubstr("an nsctl worked on 2 of its 2 namespaces"));
}

TEST_F(LiveOnTheFake, ALongWaitShowsWhatItIsForButIsNotForAnUnschedulablePod) {
  const test::TempDir folder;
  options_.shape = folder.Write("pods.yaml", R"({apiVersion: v1, kind: PodList, items: [
    {metadata: {name: slow}, spec: {}}, {metadata: {name: large}, spec: {}}]})");
  options_.namespaces = 1;
  options_.contenders = {"nsctl"};
  options_.controller.guard_reused_names = false;
  server_->With([](fake::ApiServer& api) {
    ASSERT_TRUE(api.Create("nodes", "", "small").ok());
    ASSERT_TRUE(api.Create("configmaps", "default", "kube-root-ca.crt").ok());
  });
  // The cluster acts only once the run has said what it is waiting for.
  options_.on_note = [&](const std::string& note) {
    const std::string start = "nsctl: 0 of 1 namespaces have come up; waiting for ";
    if (!note.starts_with(start) || !note.ends_with(": 0 of its 2 pods have started")) return;
    const std::string ns = note.substr(start.size(), note.rfind(':') - start.size());
    server_->With([&](fake::ApiServer& api) {
      const std::string pods = "/api/v1/namespaces/" + ns + "/pods/";
      api.Call(Method::kPatch, pods + "slow/status", R"({"status": {"phase": "Running"}})");
      api.Call(Method::kPatch, pods + "large/status", R"({"status": {"conditions": [
        {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}})");
      api.Create("configmaps", ns, "kube-root-ca.crt").IgnoreError();
    });
  };
  EXPECT_EQ(RunLive(server_->cluster(), options_).value().runs.at(0).note,
            "no node could take 1 of its pods, so they needed no time to stop");
}

TEST_F(LiveOnTheFake, AContenderThatDeletesNothingIsAFindingAndGetsNoTimes) {
  options_.timeout = std::chrono::milliseconds(1);
  const Result result = RunLive(server_->cluster(), options_).value();
  EXPECT_THAT(result.findings, testing::ElementsAre("stock did not finish 2 namespaces"));
  EXPECT_FALSE(result.runs.at(0).figures.contains("seconds"));
}

TEST_F(LiveOnTheFake, AClaimThatNothingReleasesIsCleanedUpAllTheSame) {
  const test::TempDir folder;
  options_.shape =
      folder.Write("shape", "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}}");
  options_.contenders = {"nsctl"};
  options_.controller.guard_reused_names = false;
  options_.interrupted = [&] {
    bool held = false;
    server_->With(
        [&](fake::ApiServer& api) { held = api.CountObjects("persistentvolumeclaims") == 2; });
    return held;
  };
  EXPECT_TRUE(absl::IsCancelled(RunLive(server_->cluster(), options_).status()));
}

TEST_F(LiveOnTheFake, ACreateThatIsRefusedHalfwayCleansUp) {
  server_->With([](fake::ApiServer& api) {
    api.SetFaults({.refusals = {{.verb = fake::Verb::kCreate, .resource = "pods", .code = 403}}});
  });
  options_.contenders = {"nsctl"};
  options_.controller.guard_reused_names = false;
  EXPECT_THAT(RunLive(server_->cluster(), options_).status().ToString(),
              HasSubstr(R"(Pod "pod-0" cannot be created)"));
}

}  // namespace
}  // namespace nsctl::bench
