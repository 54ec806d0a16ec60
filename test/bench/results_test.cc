// The one result: its file, what earlier releases saved, its table and its chart.
#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <numeric>
#include <stdexcept>

#include "cli/nsctl_program.h"
#include "common/statistics.h"
#include "result/json.h"
#include "support/files.h"

namespace nsctl::bench {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;
using testing::ThrowsMessage;

Result ThreeBursts() {
  return {.simulated = false,
          .namespaces = 2,
          .rate = 0.3,
          .shape = {{"pods", 3}},
          .runs = {{"fenced", {{"seconds", 30}, {"leaked_objects", 0}}, {29, 30}},
                   {"fenced", {{"seconds", 10}, {"leaked_objects", 2}}, {9, 10}},
                   {"stock", {{"seconds", 100}}, {50, 100}, "a note"},
                   {"fenced", {{"seconds", 12.5}, {"leaked_objects", 0}}, {11, 12.5}}},
          .findings = {"fenced leaked 2 objects"},
          .workload = "burst",
          .machine = "a \"test\"",
          .cluster = {{"round_trip_seconds", 0.00005}},
          .model_settings = {{"nodes", 3}},
          .comparisons = {{"fenced", "seconds", 10, 12.5}}};
}

Result Reread(const Result& result) {
  const test::TempDir directory;
  return LoadResults(directory.Write("result.json", ToJson(result))).at(0);
}

TEST(Statistics, SummarizesAndRefusesToSummarizeNothing) {
  std::vector<double> samples(200);
  std::iota(samples.rbegin(), samples.rend(), 1);
  EXPECT_THAT(Summarize(samples), testing::FieldsAre(1, 100.5, 100.5, 180, 198, 200));
  EXPECT_THAT(Summarize({7}), testing::FieldsAre(7, 7, 7, 7, 7, 7));
  EXPECT_THROW(Summarize({}), std::runtime_error);
}

TEST(ResultFile, ReadsBackWhatWasSaved) {
  const Result loaded = Reread(ThreeBursts());
  EXPECT_EQ(ToJson(loaded), ToJson(ThreeBursts()));
  EXPECT_EQ(ToText(loaded), ToText(ThreeBursts()));
  EXPECT_THAT(ToJson(loaded), HasSubstr(R"("cluster":{"round_trip_seconds":0.00005})"));
  EXPECT_THAT(loaded.model_settings, ElementsAre(Pair("nodes", 3)));
  EXPECT_THAT(ToText(loaded), HasSubstr(R"(
Against the baseline  baseline       now    change
fenced: seconds             10      12.5    +25.0%
)"));
}

TEST(ResultFile, KeepsAnEvenSampleOfALongRunsTimes) {
  Result result{.namespaces = 1000, .runs = {{"nsctl", {}, std::vector<double>(1000)}}};
  std::iota(result.runs[0].gone_after.begin(), result.runs[0].gone_after.end(), 1);
  const std::vector<double> kept = Reread(result).runs.at(0).gone_after;
  ASSERT_EQ(kept.size(), 100);
  EXPECT_EQ(kept[0], 10);
  EXPECT_EQ(kept[49], 500);
  EXPECT_EQ(kept[99], 1000);
}

TEST(ResultFile, NamesWhatIsWrongWithAnother) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{", "bad.json:1: "},
      {"[3]", "bad.json:1: not a result"},
      {R"({"version": 2, "scale": 1})", "only version 1"},
      {R"({"version": 1, "scale": 1})", R"("machine" is missing)"},
      {R"({"version": 1, "machine": "", "scale": 1, "runs": [
           {"workload": "../up", "contender": "", "figures": {}}]})",
       R"(bad.json:2: "../up" is not)"},
      {"kind: nsctl-bench\nversion: 1\nsimulated: true\nnamespaces: 1.5\n",
       R"(bad.json:4: "namespaces" must be a whole number)"},
  };
  const test::TempDir directory;
  for (const auto& [content, cause] : cases) {
    const std::filesystem::path file = directory.Write("bad.json", content);
    EXPECT_THAT([&] { LoadResults(file); }, ThrowsMessage<std::runtime_error>(HasSubstr(cause)));
  }
}

TEST(StoredResults, AResultOfNsctlBenchOpensWhole) {
  const std::filesystem::path path = test::SourcePath("test/bench/stored/bench_result_1.json");
  std::string saved_again = ToJson(LoadResults(path).at(0));
  const std::string added = R"(,"gone_after":[])";
  for (int run = 0; run < 2; ++run) saved_again.erase(saved_again.find(added), added.size());
  // That release wrote 5.69 as 5.69E0, and 10.5 as 1.05E1.
  EXPECT_EQ(boost::json::parse(saved_again), boost::json::parse(test::ReadFile(path)));
}

TEST(StoredResults, ABaselineWithNoSettingsAndACalibrationOfOneSampleOpenWhole) {
  for (const std::string name : {"bench_result_1_model_2.json", "live_result_1.json"}) {
    const std::filesystem::path path = test::SourcePath("test/bench/stored/" + name);
    EXPECT_EQ(boost::json::parse(ToJson(LoadResults(path).at(0))),
              boost::json::parse(test::ReadFile(path)));
  }
}

TEST(StoredResults, TheRacesOwnFormOpensWhole) {
  const Result single =
      Reread(LoadResults(test::SourcePath("test/compat/stored/results.json")).at(0));
  EXPECT_FALSE(single.simulated);
  EXPECT_EQ(single.workload, "single");
  EXPECT_EQ(single.machine, "2 cores of AMD EPYC, 24 GiB; kube-apiserver 1.34.3, etcd 3.5.16");
  EXPECT_EQ(single.runs.at(0).contender, "nsctl");
  EXPECT_THAT(
      single.runs.at(0).figures,
      ElementsAre(Pair("apiserver_cpu_seconds", 0.17534), Pair("controller_cpu_seconds", 0.0575307),
                  Pair("controller_rss_mib", 14.8789), Pair("etcd_cpu_seconds", 0.0937005),
                  Pair("lag_p99_seconds", 5.634338), Pair("leaked_objects", 0),
                  Pair("requests_per_namespace", 55), Pair("seconds", 5.63434)));
}

TEST(StoredResults, TheRacesOwnFormBecomesAResultForEachWorkload) {
  const std::vector<Result> results =
      LoadResults(test::SourcePath("test/bench/stored/race_results_1.json"));
  ASSERT_EQ(results.size(), 3);
  EXPECT_EQ(results[0].machine, "a test; at scale 0.01");
  EXPECT_EQ(results[0].runs.at(0).figures.at("lag_p99_seconds"), 0.25);
  EXPECT_EQ(results[0].runs.at(1).contender, "stock");
  EXPECT_THAT(results[0].findings, ElementsAre("nsctl --hold=0 leaked 2 objects"));
  EXPECT_THAT(ToSvg(results[0]), HasSubstr("stock, 6 s"));
  EXPECT_EQ(results[1].runs.at(0).figures.at("release_seconds"), 5e-05);
  // No release measures this any more.
  EXPECT_THAT(ToText(results[1]), ContainsRegex("\nwaiting_requests +2\n"));
  EXPECT_EQ(results[2].runs.at(0).figures.at("lag_p99_seconds"), 0.04);
}

TEST(Report, ShowsTheMedianTimeButTheWorstLeak) {
  EXPECT_THAT(ToText(ThreeBursts()),
              testing::StartsWith(R"(burst: 2 namespaces of 3 objects, deleted at 0.3 a second
a "test"

                          fenced     stock
runs                           3         1
seconds                     12.5       100
  fastest run                 10       100
  slowest run                 30       100
leaked objects                 2         -
)"));
  EXPECT_THAT(ToText(ThreeBursts()),
              testing::EndsWith("stock: a note\n\nfenced leaked 2 objects\n"));
}

TEST(Report, DrawsTheMedianRunToScaleAndKeepsNamesText) {
  Result result = ThreeBursts();
  result.runs.push_back({"nsctl <b>&", {{"unfinished_namespaces", 1}}, {20}});
  const std::string chart = ToSvg(result);
  // 100 s are 520 wide, so the median run's first namespace goes at 64 + 57.2.
  EXPECT_THAT(chart, HasSubstr("120,64.0 122,164.0 "));
  EXPECT_THAT(chart, HasSubstr("fenced, 12.5 s"));
  EXPECT_THAT(chart, HasSubstr(R"(584,164.0 ")"));
  EXPECT_THAT(chart, HasSubstr("nsctl &lt;b&gt;&amp;, no time"));
  EXPECT_THAT(chart, Not(HasSubstr("<b>")));
}

}  // namespace
}  // namespace nsctl::bench
