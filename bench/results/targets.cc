#include <optional>
#include <vector>

#include "common/statistics.h"
#include "fmt/format.h"
#include "nsctl/config.h"
#include "results/report.h"

namespace nsctl::bench {
namespace {

enum class Bound { kAtLeast, kAtMost, kUnder };

struct Target {
  const char* workload;
  const char* quantity;
  std::optional<double> measured;
  Bound bound;
  double limit;
};

std::vector<Target> Targets(const Results& results) {
  using Value = std::optional<double>;
  const auto median = [&](const char* workload, const char* contender,
                          const char* figure) -> Value {
    const std::vector<double> samples = results.Samples(workload, contender, figure);
    return samples.empty() ? Value() : Summarize(samples).median;
  };
  const auto ours = [&](const char* workload, const char* figure) {
    return median(workload, "nsctl", figure);
  };
  const auto over = [](Value a, Value b) { return a && b ? *a / *b : Value(); };
  const auto minus = [](Value a, Value b) { return a && b ? *a - *b : Value(); };
  const auto share = [&](const char* workload, const char* rival, const char* figure) {
    return over(ours(workload, figure), median(workload, rival, figure));
  };
  const auto speedup = [&](const char* workload, const char* rival) {
    return over(1, share(workload, rival, "seconds"));
  };
  const auto seconds = [&](const char* workload, const char* contender) {
    return median(workload, contender, "seconds");
  };
  const auto time_over = [&](const char* workload, const char* contender, const char* rival) {
    return over(seconds(workload, contender), seconds(workload, rival));
  };
  const auto early_past_hold = [&](const char* workload) {
    return minus(seconds(workload, "early"), Seconds(ControllerConfig().hold));
  };
  const auto server_cpu_each = [&](const char* workload, int namespaces) {
    return over(ours(workload, "apiserver_cpu_seconds"), namespaces);
  };
  const char* requests = "requests_per_namespace";
  using enum Bound;
  return {
      {"burst", "times as fast as stock", speedup("burst", "stock"), kAtLeast, 5},
      {"burst", "times as fast as tuned", speedup("burst", "tuned"), kAtLeast, 2.5},
      {"burst", "time over the floor's", share("burst", "floor", "seconds"), kAtMost, 1.1},
      {"burst", "requests a namespace", ours("burst", requests), kAtMost, 12},
      {"burst", "own CPU over stock's", share("burst", "stock", "controller_cpu_seconds"), kAtMost,
       0.1},
      {"burst", "own RSS over stock's", share("burst", "stock", "controller_rss_mib"), kAtMost,
       1.0 / 3},
      {"burst", "unrelated GET's p99 over that under tuned",
       share("burst", "tuned", "unrelated_get_p99_ms"), kAtMost, 1},
      {"burst", "unrelated GET's p99 over that under stock",
       share("burst", "stock", "unrelated_get_p99_ms"), kAtMost, 1.5},
      {"burst", "beside stock, times as fast as stock alone", time_over("burst", "stock", "beside"),
       kAtLeast, 4},
      {"burst", "fenced, times as fast as stock alone", time_over("burst", "stock", "fenced"),
       kAtLeast, 4},
      {"burst", "beside stock, time over that alone", time_over("burst", "beside", "nsctl"),
       kAtMost, 1.25},
      {"burst", "fenced, time over that alone", time_over("burst", "fenced", "nsctl"), kAtMost,
       1.1},
      {"burst", "clearing early, time over the default's", time_over("burst", "early", "nsctl"),
       kAtMost, 0.8},
      {"burst", "clearing early, time over that of `floor-early`",
       time_over("burst", "early", "floor-early"), kAtMost, 1.05},
      {"burst", "clearing early, times as fast as stock", time_over("burst", "stock", "early"),
       kAtLeast, 9},
      {"no-crds", "clearing early, time past the hold over that of `burst`",
       over(early_past_hold("no-crds"), early_past_hold("burst")), kAtMost, 0.12},
      {"crds", "times as fast as tuned", speedup("crds", "tuned"), kAtLeast, 5},
      {"crds", "requests a namespace beyond `no-crds`",
       minus(ours("crds", requests), ours("no-crds", requests)), kAtMost, 8},
      {"steady", "p99 past the hold, s", ours("steady", "past_hold_p99_seconds"), kAtMost, 1},
      {"steady", "requests a namespace", ours("steady", requests), kAtMost, 20},
      {"single", "seconds past the hold", ours("single", "past_hold_p99_seconds"), kAtMost, 0.2},
      {"single", "beside stock, seconds later than stock alone",
       minus(seconds("single", "beside"), seconds("single", "stock")), kAtMost, 0.5},
      {"single", "fenced, seconds later than stock alone",
       minus(seconds("single", "fenced"), seconds("single", "stock")), kAtMost, 0.5},
      {"huge", "time over stock's", share("huge", "stock", "seconds"), kUnder, 1},
      {"huge", "own RSS, MiB", ours("huge", "controller_rss_mib"), kUnder, 40},
      {"huge-disk", "time over stock's", share("huge-disk", "stock", "seconds"), kUnder, 1},
      {"crowded", "apiserver CPU over that under stock",
       share("crowded", "stock", "apiserver_cpu_seconds"), kUnder, 1},
      {"stuck", "requests a minute", ours("stuck", "waiting_requests_per_minute"), kAtMost, 60},
      {"stuck", "seconds from release", ours("stuck", "release_seconds"), kAtMost, 2},
      {"stuck-briefly", "seconds from release", ours("stuck-briefly", "release_seconds"), kAtMost,
       2},
      {"stuck-burst", "time over that of `burst`",
       over(ours("stuck-burst", "seconds"), ours("burst", "seconds")), kAtMost, 1.1},
      {"test-cluster", "seconds", ours("test-cluster", "seconds"), kUnder, 0.5},
      {"far", "time over that of `near`", over(ours("far", "seconds"), ours("near", "seconds")),
       kAtMost, 1.15},
      {"far-crds", "told that it is alone, p99 past the hold, s",
       ours("far-crds", "past_hold_p99_seconds"), kAtMost, 10},
      {"live", "clearing early, times as fast as stock", time_over("live", "stock", "early"),
       kAtLeast, 4},
      {"large", "apiserver CPU a namespace over that of `burst`",
       over(server_cpu_each("large", 3000), server_cpu_each("burst", 500)), kAtMost, 1.1},
      {"large", "own RSS, MiB", ours("large", "controller_rss_mib"), kUnder, 32},
      {"events", "times as fast as stock", speedup("events", "stock"), kAtLeast, 2},
      {"events", "time over that of `remedy`", share("events", "remedy", "seconds"), kAtMost, 1},
  };
}

std::pair<const char*, bool> Judge(const Target& target) {
  const double measured = target.measured.value_or(0);
  if (target.bound == Bound::kAtLeast) return {"at least", measured >= target.limit};
  if (target.bound == Bound::kAtMost) return {"at most", measured <= target.limit};
  return {"under", measured < target.limit};
}

}  // namespace

std::string TargetTable(const Results& results) {
  if (results.scale != 1) return "The targets apply only at --scale=1.\n";
  std::string table = "| workload | nsctl | measured | target | |\n|---|---|--:|---|---|\n";
  for (const Target& target : Targets(results)) {
    const auto [bound, met] = Judge(target);
    const char* verdict = met ? "met" : "**missed**";
    table += fmt::format("| `{}` | {} | {} | {} {} | {} |\n", target.workload, target.quantity,
                         target.measured ? FormatFigure(*target.measured) : "", bound,
                         FormatFigure(target.limit), target.measured ? verdict : "not measured");
  }
  return table;
}

}  // namespace nsctl::bench
