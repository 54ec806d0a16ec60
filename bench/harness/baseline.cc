#include "harness/baseline.h"

#include <algorithm>
#include <set>

#include "common/errors.h"
#include "fmt/format.h"
#include "fmt/ranges.h"
#include "result/figures.h"
#include "result/json.h"

namespace nsctl::bench {
namespace {

const Result::Run* FindRun(const Result& result, const std::string& contender) {
  const auto found = std::ranges::find(result.runs, contender, &Result::Run::contender);
  return found == result.runs.end() ? nullptr : &*found;
}

std::string DescribeLoad(bool simulated, int namespaces, double rate) {
  return fmt::format("{} {} namespaces {}", namespaces, simulated ? "simulated" : "live",
                     rate > 0 ? fmt::format("at {:.9g} a second", rate) : "at once");
}

std::string DescribeSetting(const Result& result, const std::string& name) {
  const auto found = result.model_settings.find(name);
  return found == result.model_settings.end() ? "unset" : fmt::format("{:.9g}", found->second);
}

}  // namespace

Result LoadBaseline(const Options& options, const std::vector<Racer>& racers, bool simulated) {
  const std::string file = options.baseline.string();
  const std::vector<Result> saved = LoadResults(options.baseline);
  if (saved.size() != 1 || !saved.front().workload.empty())
    throw BadInput(file + ":1: not a result of `nsctl bench -o json`");
  const Result& baseline = saved.front();

  const std::string theirs = DescribeLoad(baseline.simulated, baseline.namespaces, baseline.rate);
  const std::string ours = DescribeLoad(simulated, options.namespaces, options.rate);
  if (theirs != ours)
    throw BadInput(fmt::format("{} is of {}, and this run of {}", file, theirs, ours));
  // A gate that compares nothing would always pass.
  bool judges_any = false;
  for (const Racer& racer : racers) {
    if (racer.arrangement == Arrangement::kStockOnly) continue;
    judges_any = true;
    const Result::Run* run = FindRun(baseline, racer.name);
    if (run == nullptr || !run->figures.contains("seconds"))
      throw BadInput(fmt::format("{} holds no finished run of {}", file, racer.name));
  }
  if (!judges_any) throw BadInput("a baseline judges only nsctl's contenders, and none races");
  return baseline;
}

void RequireSameModel(const Result& baseline, const Options& options, const Result& result) {
  // Compare has the advice for that.
  if (baseline.model != result.model) return;
  std::set<std::string> names;
  for (const Result* each : {&baseline, &result}) {
    for (const auto& [name, value] : each->model_settings) names.insert(name);
  }
  std::vector<std::string> differences;
  for (const std::string& name : names) {
    const std::string theirs = DescribeSetting(baseline, name);
    const std::string ours = DescribeSetting(result, name);
    if (theirs != ours)
      differences.push_back(fmt::format("{} was {} and is {}", name, theirs, ours));
  }
  if (differences.empty()) return;
  throw BadInput(
      fmt::format("{} simulated another cluster: {}. Give the same --pod-stop, --finalizer-delay, "
                  "--etcd-latency and --calibration, or write the baseline again",
                  options.baseline.string(), fmt::join(differences, ", ")));
}

void Compare(const Result& baseline, double tolerance, Result& result) {
  if (baseline.model != result.model) {
    result.findings.push_back(
        fmt::format("the baseline needs renewing: it was simulated by model {}, and this is model "
                    "{}; save this "
                    "run's -o json in its place",
                    baseline.model, result.model));
    return;
  }
  for (const Result::Run& run : result.runs) {
    if (run.contender == "stock") continue;
    const Result::Run* before = FindRun(baseline, run.contender);
    for (const Figure& figure : KnownFigures()) {
      if (!figure.gated || before == nullptr || !before->figures.contains(figure.name)) continue;
      // A run that did not finish has no times, and a finding of its own.
      if (!run.figures.contains(figure.name)) continue;
      const double now = FigureOf(run, figure.name);
      const double then = FigureOf(*before, figure.name);
      result.comparisons.push_back({run.contender, figure.name, then, now});
      if (now <= then * (1 + tolerance)) continue;
      result.findings.push_back(
          fmt::format("{} regressed: {} rose from {} to {}, by more than {:g}%", run.contender,
                      figure.name, FormatFigure(then), FormatFigure(now), tolerance * 100));
    }
  }
}

}  // namespace nsctl::bench
