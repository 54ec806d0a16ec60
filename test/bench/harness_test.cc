// The benchmark library and `nsctl bench`, simulated.
#include "bench/harness_fixture.h"
#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"

namespace nsctl::bench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

TEST_F(Harness, TheDefaultShapeIsTheFakesE2eNamespace) {
  fake::ApiServer server(std::make_shared<fake::VirtualClock>());
  ASSERT_TRUE(server.CreateE2eNamespace("e2e").ok());
  int objects = 0;
  for (const auto& [type, count] : MustSimulate().shape) {
    EXPECT_EQ(server.CountObjects(type, "e2e"), count) << type;
    objects += count;
  }
  EXPECT_EQ(objects, server.CountObjects({}, "e2e"));
}

TEST_F(Harness, ASimulationRepeatsExactlyAndNsctlWinsIt) {
  options_.namespaces = 40;
  const Result result = MustSimulate();
  EXPECT_EQ(ToJson(MustSimulate()), ToJson(result));
  const Result::Run& ours = result.runs.at(0);
  const Result::Run& stock = result.runs.at(1);
  EXPECT_LT(ours.figures.at("seconds"), stock.figures.at("seconds"));
  EXPECT_LT(ours.figures.at("requests") * 3, stock.figures.at("requests"));
  EXPECT_GE(ours.figures.at("lag_p50_seconds"), 5);
  EXPECT_NEAR(ours.figures.at("namespaces_per_second") * ours.figures.at("seconds"), 40, 0.001);
  EXPECT_EQ(ours.figures.at("leaked_objects"), 0);
  EXPECT_THAT(ours.gone_after, testing::SizeIs(40));
  EXPECT_THAT(result.findings, IsEmpty());
}

TEST_F(Harness, ARateSpreadsTheDeletionsAndLagCountsFromEach) {
  options_.rate = 0.5;
  const std::map<std::string, double> figures = MustSimulate().runs.at(0).figures;
  EXPECT_NEAR(figures.at("seconds"), 18 + 5, 1);
  EXPECT_NEAR(figures.at("lag_max_seconds"), 5, 1);
}

TEST_F(Harness, AChartsOutputGivesItsNamespacedObjects) {
  options_.shape = test::SourcePath("test/bench/gate/shape.yaml");
  EXPECT_THAT(MustSimulate().shape,
              ElementsAre(Pair("carts.shop.example.com", 2), Pair("configmaps", 1),
                          Pair("deployments.apps", 1), Pair("secrets", 1),
                          Pair("serviceaccounts", 1), Pair("services", 1)));
  EXPECT_THAT(notes_, ElementsAre("left out as cluster-wide: ClusterRole",
                                  HasSubstr("not simulated for 2 Cart")));
}

TEST_F(Harness, WhatCouldNotBeCreatedIsLeftOutWithANote) {
  options_.shape = folder_.Write("shape.yaml", R"(
{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: x}}
---
{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: z}}
)");
  EXPECT_THAT(MustSimulate().shape, ElementsAre(Pair("secrets", 1)));
  EXPECT_THAT(notes_, ElementsAre("the objects of 2 namespaces are put into one: x, z",
                                  HasSubstr(R"(shape.yaml:4: Secret "a" is left out)")));
}

TEST_F(Harness, ACopyHasNoTieToAnythingOutsideItsNamespace) {
  EXPECT_EQ(Created(R"({apiVersion: v1, kind: PersistentVolumeClaim, spec: {volumeName: live},
                        metadata: {name: a, uid: u, resourceVersion: "7", ownerReferences: [{}]},
                        status: {phase: Bound}})"),
            boost::json::parse(R"({"apiVersion": "v1", "kind": "PersistentVolumeClaim",
                                   "spec": {}, "metadata": {"name": "a"}})"));
  EXPECT_EQ(Created(R"({apiVersion: v1, kind: Service, metadata: {name: a},
                        spec: {clusterIP: 10.0.0.7, ports: [{port: 80, nodePort: 30080}]}})")
                .at("spec"),
            boost::json::parse(R"({"ports": [{"port": 80}]})"));
}

TEST_F(Harness, ScalarsAreReadAsKubectlReadsThem) {
  EXPECT_EQ(Created(R"({apiVersion: v1, kind: Pod, metadata: {name: a},
                        spec: {a: 0644, b: "0644", c: yes, d: 'no', e: 1.5, f: 1.2.3, g: 100m, g: 1Gi}})")
                .at("spec"),
            boost::json::parse(R"({"a": 420, "b": "0644", "c": true, "d": "no", "e": 1.5,
                                   "f": "1.2.3", "g": "1Gi"})"));
}

TEST_F(Harness, AMalformedShapeGetsItsFileLineAndCause) {
  const std::string good = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n---\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"# nothing\n---\n", ":1: it holds no manifest"},
      {good + "kind: Secret\n  metadata: x\n", ":6: not valid YAML"},
      {good + "Error: no such chart\n", ":5: apiVersion is missing"},
      {good + "- a\n", ":5: a manifest must be a mapping"},
      {good + "apiVersion: v1\nmetadata: {name: b}\n", ":5: kind is missing"},
      {good + "apiVersion: v1\nkind: Secret\nmetadata: b\n", ":5: metadata.name is missing"},
      {good + "kind: List\nitems:\n- kind: Secret\n", ":7: apiVersion is missing"},
      {good + "apiVersion: v1\nkind: Sekret\nmetadata: {name: b}\n", ":5: there is no kind Sekret"},
      {good + "apiVersion: ../v1\nkind: Secret\nmetadata: {name: b}\n", ":5: there is no kind"},
      {good + "apiVersion: v1\nkind: Binding\nmetadata: {name: b}\n", R"(:5: Binding "b" is not)"},
      {good + "apiVersion: v1\nkind: Secret\nmetadata: {name: B_}\n", R"(:5: Secret "B_": )"},
      {good + "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n"
              "metadata: {name: b}\n",
       R"(:5: CustomResourceDefinition "b": )"},
  };
  for (const auto& [content, cause] : cases) {
    options_.shape = folder_.Write("shape.yaml", content);
    ExpectRefused(options_.shape.string() + cause);
  }
}

TEST_F(Harness, OnlyARiseBeyondTheToleranceIsARegression) {
  options_.baseline = folder_.Write("baseline.json", ToJson(MustSimulate()));
  options_.tolerance = 0;
  EXPECT_THAT(MustSimulate().findings, IsEmpty());
  options_.controller.hold = std::chrono::seconds(4);
  EXPECT_THAT(MustSimulate().findings, IsEmpty());
  options_.controller.hold = std::chrono::seconds(6);
  options_.tolerance = 0.25;
  EXPECT_THAT(MustSimulate().findings, IsEmpty());
  options_.tolerance = 0.15;
  EXPECT_THAT(MustSimulate().findings,
              ElementsAre(HasSubstr("nsctl regressed: seconds"), HasSubstr("lag_p50_seconds"),
                          HasSubstr("lag_p99_seconds")));
}

TEST_F(Harness, ABaselineThatWouldJudgeNothingIsRefused) {
  const std::string saved = ToJson(MustSimulate());
  const auto expect_refused = [&](const std::string& from, const std::string& to,
                                  const std::string& cause) {
    std::string changed = saved;
    options_.baseline =
        folder_.Write("baseline.json", changed.replace(saved.find(from), from.size(), to));
    ExpectRefused(options_.baseline.string() + cause);
  };
  expect_refused(saved, "", ":1: not a result of `nsctl bench");
  expect_refused(R"("kind":"nsctl-bench",)", "", ":1: not a result of `nsctl bench");
  expect_refused(R"("version":1)", R"("version":2)", ":1: only version 1 can be read");
  expect_refused(R"("namespaces":10)", R"("namespaces":11)", " is of 11 simulated namespaces");
  expect_refused(R"("simulated":true)", R"("simulated":false)", " is of 10 live namespaces");
  expect_refused(R"("contender":"nsctl")", R"("contender":"x")", " holds no finished run of nsctl");
  expect_refused(R"("seconds":)", R"("seconds":"soon","x":)", R"(:1: "seconds" must be a number)");
}

TEST_F(Harness, ABaselineOfTheLastReleaseOpensAndAsksToBeRenewed) {
  options_ = {.contenders = {"nsctl"},
              .baseline = test::SourcePath("test/bench/stored/bench_result_1.json")};
  EXPECT_THAT(MustSimulate().findings, ElementsAre(HasSubstr("the baseline needs renewing")));
  // It does not say what cluster it simulated.
  options_.baseline = test::SourcePath("test/bench/stored/bench_result_1_model_2.json");
  EXPECT_THAT(MustSimulate().findings, ElementsAre(HasSubstr("the baseline needs renewing")));
  options_.baseline = test::SourcePath("test/bench/stored/race_results_1.json");
  ExpectRefused("not a result of `nsctl bench");
}

TEST_F(Harness, TheCommandGatesOnItsOwnOutput) {
  const auto bench = [](const test::Words& flags) {
    return test::RunCommand(test::NsctlCommand({"bench", "--namespaces=10"}, flags));
  };
  for (const std::string format : {"json", "yaml"}) {
    const test::CommandResult first = bench({"-o", format});
    ASSERT_EQ(first.exit_code, 0) << first.err;
    EXPECT_THAT(first.out, testing::Not(testing::ContainsRegex("[0-9]{12}|[0-9][eE]-?[0-9]")));
    const std::string baseline = "--baseline=" + folder_.Write("baseline", first.out).string();
    const test::CommandResult same = bench({baseline, "--tolerance=0%"});
    EXPECT_EQ(same.exit_code, 0) << same.err;
    EXPECT_THAT(same.out, testing::ContainsRegex("\nnsctl: seconds +[0-9.]+ +[0-9.]+ +.0.0%\n"));
    const test::CommandResult slow = bench({baseline, "--qps=10", "--burst=10"});
    EXPECT_EQ(slow.exit_code, 3);
    EXPECT_THAT(slow.out, HasSubstr("nsctl regressed: seconds rose"));
  }
}

TEST_F(Harness, TheCommandPrintsALabelledTableAndDrawsTheRace) {
  const std::filesystem::path chart = folder_.path() / "race.svg";
  const test::CommandResult result = test::RunCommand(
      test::NsctlCommand({"bench", "--namespaces=10", "--shape=-", "--chart=" + chart.string()}),
      {.input = "{apiVersion: v1, kind: Secret, metadata: {name: a}}"});
  EXPECT_EQ(result.exit_code, 0) << result.err;
  options_.shape = folder_.Write("shape", "{apiVersion: v1, kind: Secret, metadata: {name: a}}");
  const Result same = MustSimulate();
  EXPECT_EQ(result.out, ToText(same));
  EXPECT_THAT(result.out, testing::AllOf(testing::StartsWith("Simulated: 10 namespaces"),
                                         HasSubstr("lag p99"), HasSubstr("stock │███")));
  EXPECT_THAT(test::ReadFile(chart), HasSubstr(R"(<polyline points="64,64.0 )"));
  EXPECT_THAT(test::ReadFile(chart), HasSubstr(R"(584,264.0 ")"));
}

TEST_F(Harness, TheCommandNamesABadFlag) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--shape=", "--shape"},
      {"--shape=/no/such.yaml", "/no/such.yaml: No such file"},
      {"--baseline=", "--baseline"},
      {"--namespaces=0", "namespaces must be"},
      {"--rate=-1", "rate must be"},
      {"--contenders=tuned", "\"tuned\""},
      {"--contenders=", "--contenders: must not be empty"},
      {"--tolerance=10", "10% or 0.1"},
      {"--tolerance=-5%", "tolerance must"},
      {"--qps=0", "qps"},
      {"--pod-stop=soon", "--pod-stop: "},
      {"--etcd-latency=1h", "etcd's latency must be"},
      {"--calibration=/no/such.json", "/no/such.json: No such file"},
  };
  for (const auto& [flag, cause] : cases) test::ExpectRefusal(test::Nsctl({"bench", flag}), cause);
  test::ExpectRefusal(test::Nsctl({"bench", "--tune", "--live"}), "--tune only simulates");
  test::ExpectRefusal(test::Nsctl({"bench", "--tune", "--contenders=stock"}), "one of nsctl's");
}

TEST_F(Harness, TheHelpListsNoFlagThatIsIgnored) {
  const std::string help = test::Nsctl({"bench", "--help"}).out;
  EXPECT_THAT(help, HasSubstr("--clear-early"));
  EXPECT_THAT(help, testing::Not(testing::ContainsRegex(
                        "--(leader-elect|namespace-selector|protected|metrics|log-format)")));
}

}  // namespace
}  // namespace nsctl::bench
