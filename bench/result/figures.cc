#include "result/figures.h"

#include <algorithm>
#include <cmath>

#include "fmt/format.h"

namespace nsctl::bench {

const std::vector<Figure>& KnownFigures() {
  static const std::vector<Figure> figures = {
      {"seconds", "seconds", true},
      {"namespaces_per_second", "namespaces a second"},
      {"lag_p50_seconds", "lag p50, s", true},
      {"lag_p90_seconds", "lag p90, s"},
      {"lag_p99_seconds", "lag p99, s", true},
      {"lag_max_seconds", "lag max, s"},
      {"hold_seconds", "mean lag, s: hold"},
      {"pods_seconds", "  pods"},
      {"finalizers_seconds", "  finalizers"},
      {"deleting_seconds", "  deleting"},
      {"waiting_for_stock_seconds", "  waiting for stock"},
      {"requests", "requests"},
      {"requests_per_namespace", "requests a namespace", true},
      {"waiting_requests_per_minute", "requests a minute while stuck"},
      {"release_seconds", "seconds from release"},
      {"first_namespace_seconds", "first namespace, s"},
      {"controller_cpu_seconds", "controller CPU, s"},
      {"controller_rss_mib", "controller RSS, MiB"},
      {"stock_cpu_seconds", "stock's CPU beside it, s"},
      {"apiserver_cpu_seconds", "apiserver CPU, s"},
      {"etcd_cpu_seconds", "etcd CPU, s"},
      {"relay_cpu_seconds", "etcd's relay CPU, s"},
      {"unrelated_get_p99_ms", "unrelated GET p99, ms"},
      {"finalized_by_this_nsctl", "finalized by this nsctl"},
      {"finalized_by_stock", "finalized by stock"},
      {"finalized_by_another", "finalized by another"},
      {"leaked_objects", "leaked objects"},
      {"unfinished_namespaces", "unfinished namespaces"},
  };
  return figures;
}

std::string FormatFigure(double value) {
  if (value == std::round(value)) return fmt::format("{:.0f}", value);
  const int whole_digits = static_cast<int>(std::floor(std::log10(std::abs(value)))) + 1;
  return fmt::format("{:.{}f}", value, std::clamp(3 - whole_digits, 0, 3));
}

double FigureOf(const Result::Run& run, const std::string& name) {
  const auto found = run.figures.find(name);
  return found == run.figures.end() ? 0 : found->second;
}

void AddFindings(const Result::Run& run, std::vector<std::string>& findings) {
  if (const double left = FigureOf(run, "unfinished_namespaces"); left > 0)
    findings.push_back(fmt::format("{} did not finish {:.0f} namespaces", run.contender, left));
  if (const double leaked = FigureOf(run, "leaked_objects"); leaked > 0)
    findings.push_back(fmt::format("{} leaked {:.0f} objects", run.contender, leaked));
}

std::vector<std::vector<Result::Run>> RunsByContender(const Result& result) {
  std::vector<std::vector<Result::Run>> contenders;
  for (const Result::Run& run : result.runs) {
    const auto found = std::ranges::find(contenders, run.contender,
                                         [](const auto& runs) { return runs.front().contender; });
    (found == contenders.end() ? contenders.emplace_back() : *found).push_back(run);
  }
  for (std::vector<Result::Run>& runs : contenders)
    std::ranges::sort(runs, {}, [](const Result::Run& run) { return FigureOf(run, "seconds"); });
  return contenders;
}

}  // namespace nsctl::bench
