// The alerts and the dashboard, in a Prometheus that holds several clusters.
#include <fmt/format.h>

#include "cli/chart_test.h"
#include "cli/promtool.h"

namespace nsctl::test {
namespace {

TEST_F(ChartTest, EachAlertFiresForTheClusterAtFaultAlone) {
  ExpectPromtoolAccepts({"test", "rules", SourcePath("test/cli/alerts_test.yaml")});
}

// Every series that the dashboard reads. They differ for each `seed`, and so do their ratios.
boost::json::array DashboardSeries(const std::string& prefix, const std::string& cluster,
                                   int seed) {
  boost::json::array series;
  for (const char* selector :
       {"observing{", "fenced{", "namespaces_terminating{", "oldest_terminating_seconds{",
        "concurrency_limit{", "request_duration_seconds_sum{", "namespace_deletion_seconds_sum{",
        R"(namespace_deletion_seconds_count{outcome="gone",)",
        R"(namespace_deletion_seconds_bucket{le="8",)",
        R"(namespace_deletion_seconds_bucket{le="16",)",
        R"(namespace_deletion_seconds_bucket{le="+Inf",)",
        R"(namespace_stage_seconds_total{stage="hold",)",
        R"(namespaces_blocked{reason="finalizers",)",
        R"(requests_total{verb="list",code="429",)"}) {
    // The last bucket is to hold nothing more than the one before.
    const bool is_last_bucket = std::string_view(selector).find("+Inf") != std::string_view::npos;
    const int step = seed + static_cast<int>(series.size()) - (is_last_bucket ? 1 : 0);
    series.push_back({{"series", fmt::format(R"({}{}cluster="{}"}})", prefix, selector, cluster)},
                      {"values", fmt::format("0+{}x10", step)}});
  }
  return series;
}

TEST_F(ChartTest, EachPanelShowsTheChosenClusterAsIfItWereAlone) {
  boost::json::array series = DashboardSeries("nsctl_", "chosen", 1);
  // The same figures under other names, and with no cluster label.
  std::ranges::copy(DashboardSeries("alone_", "", 1), std::back_inserter(series));
  std::ranges::copy(DashboardSeries("nsctl_", "other", 50), std::back_inserter(series));

  boost::json::array queries;
  const auto dashboard = boost::json::parse(ReadFile(chart_ + "/files/dashboard.json"));
  EXPECT_EQ(StringAt(dashboard, "/templating/list/1/name"), "cluster");
  for (const auto& panel : dashboard.at("panels").as_array()) {
    for (const auto& target : panel.at("targets").as_array()) {
      const std::string query =
          absl::StrReplaceAll(StringAt(target, "/expr"), {{"$__rate_interval", "5m"}});
      boost::json::object test = {
          {"eval_time", "10m"},
          {"expr",
           fmt::format("count(({}) == ({}))", absl::StrReplaceAll(query, {{"$cluster", "chosen"}}),
                       absl::StrReplaceAll(query, {{"$cluster", ""}, {"nsctl_", "alone_"}}))}};
      test["exp_samples"] = boost::json::parse(R"([{"labels": "{}", "value": 1}])");
      queries.push_back(std::move(test));
    }
  }
  EXPECT_GT(queries.size(), 10U);
  boost::json::object file;
  file["tests"].emplace_array().push_back(
      {{"interval", "1m"}, {"input_series", series}, {"promql_expr_test", queries}});
  ExpectPromtoolAccepts({"test", "rules", directory_.Write("dashboard.json", serialize(file))});
}

}  // namespace
}  // namespace nsctl::test
