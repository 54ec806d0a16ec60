// The simulated cluster, the gate that rests on it, its calibration, and tuning.
#include "bench/harness_fixture.h"
#include "result/json.h"

namespace nsctl::bench {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;

constexpr const char* kHeldWidget =
    "--- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a, finalizers: [a.b/c]}}\n";

class Model : public Harness {
 protected:
  void SetUp() override {
    options_ = {.namespaces = 2, .contenders = {"nsctl"}};
    UseShape(WorkloadYaml("Deployment", 3));
  }
};

TEST_F(Model, WorkloadsBecomeWhatTheirControllersMake) {
  UseShape(WorkloadYaml("Deployment", 3, "serviceAccountName: absent") +
           WorkloadYaml("StatefulSet", 2, "", "volumeClaimTemplates: [{metadata: {name: data}}]") +
           "--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {a: b}}}");
  const Result result = MustSimulate();
  EXPECT_THAT(result.made,
              ElementsAre(Pair("configmaps", 1), Pair("controllerrevisions.apps", 1),
                          Pair("endpoints", 1), Pair("endpointslices.discovery.k8s.io", 1),
                          Pair("events", 30), Pair("persistentvolumeclaims", 2), Pair("pods", 5),
                          Pair("replicasets.apps", 1), Pair("serviceaccounts", 2)));
  EXPECT_THAT(result.findings, IsEmpty());
}

TEST_F(Model, APodTakesTimeToStopWithinItsGracePeriod) {
  EXPECT_NEAR(Simulated("pods_seconds"), 2, 0.3);
  UseShape(WorkloadYaml("Deployment", 1, "terminationGracePeriodSeconds: 3600"));
  EXPECT_NEAR(Simulated("pods_seconds"), 240, 1);
  EXPECT_THAT(notes_, Contains(HasSubstr("its pods are taken to stop in 4m")));
  UseShape(R"({apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [
               {lifecycle: {preStop: {exec: {command: [sh, -c, "sleep 15; quit"]}}}}]}})");
  EXPECT_NEAR(Simulated("pods_seconds"), 15, 1);
  options_.pod_stop = 1h;
  EXPECT_NEAR(Simulated("pods_seconds"), 30, 1);
}

TEST_F(Model, AClaimWaitsForItsPodsEvenIfItIsDeletedEarly) {
  UseShape(WorkloadYaml("StatefulSet", 1, "", "volumeClaimTemplates: [{metadata: {name: data}}]"));
  options_.controller.before_pods = {"persistentvolumeclaims"};
  options_.pod_stop = 20s;
  EXPECT_NEAR(Simulated("seconds"), 5 + 20, 1);
}

TEST_F(Model, TheSplitNamesEachWaitAndAddsUpToTheLag) {
  UseShape(WorkloadYaml("Deployment", 1) + kHeldWidget);
  options_ = {.shape = options_.shape,
              .namespaces = 1,
              .contenders = {"nsctl", "unfenced"},
              .finalizer_delay = 7s};
  const Result result = MustSimulate();
  for (const Result::Run& run : result.runs) {
    const std::map<std::string, double>& figures = run.figures;
    EXPECT_EQ(figures.at("hold_seconds"), 5);
    EXPECT_NEAR(figures.at("pods_seconds"), 2, 0.3);
    EXPECT_NEAR(figures.at("finalizers_seconds"), 7, 0.3);
    EXPECT_NEAR(figures.at("seconds") - figures.at("waiting_for_stock_seconds"),
                5 + figures.at("pods_seconds") + figures.at("finalizers_seconds") +
                    figures.at("deleting_seconds"),
                0.01);
  }
  EXPECT_EQ(result.runs.at(0).figures.at("waiting_for_stock_seconds"), 0);
  EXPECT_GT(result.runs.at(1).figures.at("waiting_for_stock_seconds"), 0.5);
}

TEST_F(Model, PagesThatOutlastALookAtTheFenceDoNotTurnIntoSingleDeletes) {
  std::string shape;
  for (int i = 0; i < 3000; ++i)
    shape += fmt::format("--- {{apiVersion: v1, kind: Secret, metadata: {{name: s{}}}}}\n", i);
  UseShape(shape);
  options_.namespaces = 1;
  options_.etcd_latency = 100ms;
  options_.controller.client.max_in_flight = 8;
  EXPECT_LT(Simulated("requests"), 1000);
}

class Gate : public Model {
 protected:
  void SetUp() override {
    Model::SetUp();
    options_.namespaces = 5;
    options_.contenders = {"nsctl", "stock"};
    options_.baseline = folder_.Write("baseline.json", ToJson(MustSimulate()));
  }

  void ExpectOnlyNsctlToRegress() {
    EXPECT_THAT(MustSimulate().findings,
                testing::AllOf(Contains(HasSubstr("nsctl regressed: seconds")),
                               Not(Contains(HasSubstr("stock")))));
  }
};

TEST_F(Gate, FailsOnAHundredTimesTheReplicas) {
  UseShape(WorkloadYaml("Deployment", 300));
  ExpectOnlyNsctlToRegress();
}

TEST_F(Gate, FailsOnPodsThatStopTenTimesAsSlowly) {
  UseShape(WorkloadYaml("Deployment", 3, "terminationGracePeriodSeconds: 300"));
  ExpectOnlyNsctlToRegress();
}

TEST_F(Gate, IsRefusedUnlessItSimulatesTheBaselinesCluster) {
  const Options usual = options_;
  options_.pod_stop = 20s;
  ExpectRefused("simulated another cluster: pod_stop_seconds was unset and is 20.");

  // A baseline of a slow cluster would let any change pass on a quick one.
  options_.etcd_latency = 33333us;
  options_.finalizer_delay = 3s;
  options_.baseline.clear();
  options_.baseline = folder_.Write("slow.json", ToJson(MustSimulate()));
  EXPECT_THAT(MustSimulate().findings, IsEmpty());
  options_.pod_stop.reset();
  options_.etcd_latency.reset();
  options_.finalizer_delay.reset();
  ExpectRefused(
      "etcd_latency_seconds was 0.033333 and is 0.005, finalizer_seconds was 3 and is 1, "
      "pod_stop_seconds was 20 and is unset");

  options_ = usual;
  options_.calibration = test::SourcePath("test/bench/stored/live_result_1.json");
  ExpectRefused("deletes_per_second was 1500 and is");
}

TEST_F(Gate, ShowsWhatItComparedWhenItPasses) {
  const double before = Simulated("seconds");
  options_.controller.hold = 5300ms;
  const Result result = MustSimulate();
  EXPECT_THAT(result.findings, IsEmpty());
  ASSERT_EQ(result.comparisons.size(), 4);
  const double now = result.runs.at(0).figures.at("seconds");
  EXPECT_NE(now, before);
  EXPECT_THAT(result.comparisons[0], testing::FieldsAre("nsctl", "seconds", before, now));
}

TEST_F(Gate, PassesOneMoreConfigMap) {
  UseShape(WorkloadYaml("Deployment", 3) +
           "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
  EXPECT_THAT(MustSimulate().findings, IsEmpty());
}

TEST_F(Gate, IsRefusedWhereItWouldJudgeNobody) {
  options_.contenders = {"stock"};
  ExpectRefused("judges only nsctl's contenders");
  options_.contenders = {"nsctl", "alone"};
  ExpectRefused("holds no finished run of alone");
}

TEST_F(Model, SeveralConfigsRaceSideBySideUnderTheSameFlags) {
  const std::string quick = folder_.Write("quick.yaml", "{version: 1, hold: 6s}");
  const std::string slow = folder_.Write("slow.yaml", "{version: 1, hold: 9s}");
  const test::CommandResult result =
      test::Nsctl({"--config=" + quick, "bench", "--config=" + slow, "--namespaces=2",
                   "--contenders=alone,stock", "-o", "json"});
  ASSERT_EQ(result.exit_code, 0) << result.err;
  const boost::json::value runs = boost::json::parse(result.out).at("runs");
  EXPECT_EQ(StringAt(runs, "/0/contender"), "alone " + quick);
  EXPECT_EQ(runs.at_pointer("/0/figures/hold_seconds"), 6);
  EXPECT_EQ(runs.at_pointer("/1/figures/hold_seconds"), 9);
  EXPECT_EQ(StringAt(runs, "/2/contender"), "stock");
  EXPECT_EQ(runs.as_array().size(), 3);
}

TEST_F(Model, ACalibrationGivesTheClustersLatenciesTypesAndPods) {
  Result live{.simulated = false,
              .namespaces = 1,
              .cluster = {{"round_trip_seconds", 0.001},
                          {"delete_seconds", 0.01},
                          {"deletes_per_second", 1000},
                          {"namespaced_types", 0}}};
  const auto with = [&](const std::string& key, double value, const std::string& figure) {
    Result changed = live;
    changed.cluster[key] = value;
    options_.calibration = folder_.Write("live.json", ToJson(changed));
    return Simulated(figure);
  };
  const double deleting = with("nodes", 1, "deleting_seconds");
  EXPECT_GT(with("round_trip_seconds", 0.2, "deleting_seconds"), 2 * deleting);
  EXPECT_GT(with("delete_seconds", 0.2, "deleting_seconds"), 2 * deleting);
  EXPECT_GT(with("deletes_per_second", 50, "deleting_seconds"), 2 * deleting);
  EXPECT_GT(with("namespaced_types", 200, "requests"), with("nodes", 1, "requests") + 150);
  EXPECT_NEAR(with("pod_stop_seconds", 9, "pods_seconds"), 9, 0.5);
  options_.pod_stop = 4s;
  EXPECT_NEAR(with("pod_stop_seconds", 9, "pods_seconds"), 4, 0.5);

  live.cluster["deletes_per_second"] = 0;
  options_.calibration = folder_.Write("live.json", ToJson(live));
  ExpectRefused("cluster.deletes_per_second must be from 1");
  options_.calibration = test::SourcePath("test/bench/stored/bench_result_1.json");
  ExpectRefused("holds no latencies");
}

TEST_F(Model, ANoisyCalibrationIsRefusedAndOneOfASingleSampleIsNoted) {
  options_.calibration = test::SourcePath("test/bench/stored/live_result_1.json");
  MustSimulate();
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("rests on one sample")));

  Result live = LoadResults(options_.calibration).at(0);
  live.cluster["deletes_per_second_min"] = 730;
  live.cluster["deletes_per_second_max"] = 1460;
  options_.calibration = folder_.Write("live.json", ToJson(live));
  MustSimulate();
  EXPECT_THAT(notes_, IsEmpty());
  live.cluster["deletes_per_second_min"] = 729;
  options_.calibration = folder_.Write("live.json", ToJson(live));
  ExpectRefused("its samples ran from 729 to 1460 deletes a second");
  EXPECT_TRUE(absl::IsInvalidArgument(Tune(options_).status()));
}

TEST_F(Model, TuningMendsAConfigWithinTheBoundAndKeepsTheRestOfIt) {
  const std::string bad = folder_.Write("bad.yaml", R"(
{version: 1, hold: 6s, workers: 1, client: {qps: 2, burst: 1}, sweep: {census: false},
 protected_namespaces: [prod], leader_election: {enabled: true}, log: {format: json}})");
  const test::CommandResult result = test::Nsctl(
      {"bench", "--tune", "--namespaces=3", "--config=" + bad, "--max-in-flight=20", "--qps=5000"});
  ASSERT_EQ(result.exit_code, 0) << result.err;
  EXPECT_THAT(result.out, testing::AllOf(HasSubstr("client.qps: 2 -> 5000"), HasSubstr("% less"),
                                         HasSubstr("#   clear_early: true gives"),
                                         HasSubstr("#   hold: 5s gives")));
  const Settings tuned = ParseSettings(result.out).value();
  EXPECT_EQ(tuned.controller.client.qps, 5000);
  EXPECT_EQ(tuned.controller.client.max_in_flight, 20);
  EXPECT_EQ(tuned.controller.hold, 6s);
  EXPECT_FALSE(tuned.controller.clear_early);
  EXPECT_TRUE(tuned.controller.guard_reused_names);
  EXPECT_TRUE(tuned.controller.leader_election.enabled);
  EXPECT_THAT(tuned.protected_namespaces, ElementsAre("prod"));
  EXPECT_EQ(tuned.log_format, LogFormat::kJson);
}

TEST_F(Model, TuningSaysThatTheDefaultsAreAsGoodAndWhatDeclarationsWouldBuy) {
  UseShape(WorkloadYaml("Deployment", 1) + kHeldWidget);
  const Advice advice = Tune(options_).value();
  EXPECT_TRUE(advice.defaults_are_as_good);
  EXPECT_THAT(advice.changes, IsEmpty());
  EXPECT_THAT(ToText(advice), HasSubstr("the defaults are as good"));
  ASSERT_EQ(advice.declarations.size(), 4);
  EXPECT_EQ(advice.declarations[2].settings.at("hold"), "1s");
  EXPECT_NEAR(advice.seconds - advice.declarations[2].seconds, 4, 0.5);
  EXPECT_EQ(advice.declarations[3].settings.at("before_pods"), "widgets.example.com");
  EXPECT_NEAR(advice.seconds - advice.declarations[3].seconds, 1, 0.5);
  EXPECT_EQ(boost::json::parse(ToJson(advice)).at("config"),
            boost::json::parse(R"({"version": 1})"));
}

TEST_F(Model, ABoundOnTheRateBoundsTheBurstToo) {
  const ClientConfig client = Tune(options_, {.qps = 30}).value().config.client;
  EXPECT_EQ(client.qps, 30);
  EXPECT_EQ(client.burst, 30);
}

}  // namespace
}  // namespace nsctl::bench
