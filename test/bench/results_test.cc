#include "results/results.h"

#include <gmock/gmock.h>

#include <numeric>
#include <stdexcept>

#include "common/statistics.h"
#include "results/report.h"
#include "support/files.h"

namespace nsctl::bench {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

Results ThreeBursts() {
  return {.machine = "a \"test\"",
          .runs = {{"burst", "nsctl", {{"seconds", 30}, {"leaked_objects", 0}}},
                   {"burst", "nsctl", {{"seconds", 10}, {"leaked_objects", 2}}},
                   {"burst", "nsctl", {{"seconds", 12.5}, {"leaked_objects", 0}}},
                   {"burst", "stock", {{"seconds", 100}}},
                   {"burst", "tuned", {{"seconds", 25}}}}};
}

TEST(Statistics, SummarizesAndRefusesToSummarizeNothing) {
  std::vector<double> samples(200);
  std::iota(samples.rbegin(), samples.rend(), 1);
  EXPECT_THAT(Summarize(samples), testing::FieldsAre(1, 100.5, 100.5, 180, 198, 200));
  EXPECT_THAT(Summarize({7}), testing::FieldsAre(7, 7, 7, 7, 7, 7));
  EXPECT_THROW(Summarize({}), std::runtime_error);
}

TEST(ResultsFile, ReadsBackWhatWasSaved) {
  const test::TempDir directory;
  SaveResults(directory.path() / "results.json", ThreeBursts());
  const Results loaded = LoadResults(directory.path() / "results.json");
  EXPECT_EQ(loaded.machine, ThreeBursts().machine);
  EXPECT_THAT(loaded.Samples("burst", "nsctl", "seconds"), testing::ElementsAre(30, 10, 12.5));
}

TEST(ResultsFile, NamesWhatIsWrongWithAnother) {
  const test::TempDir directory;
  const auto load = [&](const char* text) {
    return [&, text] { LoadResults(directory.Write("bad.json", text)); };
  };
  EXPECT_THAT(load("{"), ThrowsMessage<std::runtime_error>(HasSubstr("bad.json")));
  EXPECT_THAT(load(R"({"version": 2})"), ThrowsMessage<std::runtime_error>(HasSubstr("version 1")));
  EXPECT_THAT(load(R"({"version": 1})"), ThrowsMessage<std::runtime_error>(HasSubstr("machine")));
  EXPECT_THAT(load(R"({"version": 1, "machine": "", "scale": 1, "runs": [
                       {"workload": "../up", "contender": "", "figures": {}}]})"),
              ThrowsMessage<std::runtime_error>(HasSubstr("../up")));
}

TEST(Report, ShowsTheMedianTimeButTheWorstLeak) {
  EXPECT_THAT(WorkloadTable(ThreeBursts(), "burst"),
              HasSubstr("| nsctl | 3 | 12.5 (10 to 30) | 2 |"));
}

TEST(Report, TellsMetFromMissedFromUnmeasured) {
  const std::string table = TargetTable(ThreeBursts());
  EXPECT_THAT(table, HasSubstr("as stock | 8 | at least 5 | met |"));
  EXPECT_THAT(table, HasSubstr("as tuned | 2 | at least 2.50 | **missed** |"));
  EXPECT_THAT(table, HasSubstr("floor's |  | at most 1.10 | not measured |"));
}

TEST(Report, JudgesNsctlBesideStockAgainstStockAlone) {
  Results results = ThreeBursts();
  results.runs.insert(results.runs.end(), {{"burst", "beside", {{"seconds", 20}}},
                                           {"burst", "fenced", {{"seconds", 50}}},
                                           {"single", "stock", {{"seconds", 5}}},
                                           {"single", "beside", {{"seconds", 6}}}});
  const std::string table = TargetTable(results);
  EXPECT_THAT(table,
              HasSubstr("beside stock, times as fast as stock alone | 5 | at least 4 | met"));
  EXPECT_THAT(table, HasSubstr("fenced, times as fast as stock alone | 2 | at least 4 | **missed"));
  EXPECT_THAT(table, HasSubstr("later than stock alone | 1 | at most 0.500 | **missed"));
}

TEST(Report, ComparesWorkloadsPastTheHoldAndByTheNamespace) {
  const Results results{.runs = {{"burst", "early", {{"seconds", 15}}},
                                 {"no-crds", "early", {{"seconds", 6}}},
                                 {"burst", "nsctl", {{"apiserver_cpu_seconds", 10}}},
                                 {"large", "nsctl", {{"apiserver_cpu_seconds", 120}}}}};
  const std::string table = TargetTable(results);
  EXPECT_THAT(table, HasSubstr("past the hold over that of `burst` | 0.100 | at most 0.120 | met"));
  EXPECT_THAT(table, HasSubstr("a namespace over that of `burst` | 2 | at most 1.10 | **missed"));
}

TEST(Report, ShowsASavedSecondMinuteButDoesNotTakeItForTheLongRun) {
  const Results results{.runs = {{"stuck", "nsctl", {{"waiting_requests", 2}}}}};
  EXPECT_THAT(WorkloadTable(results, "stuck"), HasSubstr("requests in the second minute"));
  EXPECT_THAT(TargetTable(results), HasSubstr("requests a minute |  | at most 60 | not measured"));
}

TEST(Report, DrawsBarsToScaleAndKeepsNamesText) {
  Results results = ThreeBursts();
  results.runs.push_back({"burst", "nsctl <b>&", {{"seconds", 20}}});
  const std::string chart = WorkloadChart(results, "burst");
  EXPECT_THAT(chart, HasSubstr(R"(width="175.0")"));
  EXPECT_THAT(chart, HasSubstr(R"(width="35.0")"));
  EXPECT_THAT(chart, HasSubstr("nsctl &lt;b&gt;&amp;"));
  EXPECT_THAT(chart, Not(HasSubstr("RSS")));
}

}  // namespace
}  // namespace nsctl::bench
