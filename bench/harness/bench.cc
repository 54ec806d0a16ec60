#include "nsctl/bench.h"

#include <optional>

#include "common/errors.h"
#include "harness/baseline.h"
#include "harness/preparation.h"
#include "result/figures.h"

namespace nsctl::bench {
namespace {

// Simulates unless there is a cluster.
Result RaceContenders(const ClusterConfig* cluster, const Options& options) {
  Result result{
      .simulated = cluster == nullptr, .namespaces = options.namespaces, .rate = options.rate};
  const std::vector<Racer> racers = RacersOf(options);
  std::optional<Result> baseline;
  if (!options.baseline.empty()) baseline = LoadBaseline(options, racers, result.simulated);
  const Course course = PrepareCourse(cluster, options);
  result.shape = course.shape.CountByType();
  if (result.simulated) {
    result.model = kModelVersion;
    result.made = course.population.made;
    result.model_settings = course.model.Settings();
  }
  if (baseline) RequireSameModel(*baseline, options, result);
  // That may be the very change that the gate is to judge.
  if (baseline && baseline->model == result.model &&
      (baseline->shape != result.shape || baseline->made != result.made)) {
    options.on_note("the baseline's namespaces held other objects than these");
  }

  for (const Racer& racer : racers) {
    Result::Run& run = result.runs.emplace_back(
        result.simulated ? RaceOnFake(course, racer, options)
                         : RaceOnCluster(*cluster, course, racer, options, result.cluster));
    run.contender = racer.name;
    AddFindings(run, result.findings);
  }
  if (baseline) Compare(*baseline, options.tolerance, result);
  return result;
}

}  // namespace

absl::StatusOr<Result> Simulate(const Options& options) {
  return StatusOrResultOf([&] { return RaceContenders(nullptr, CheckedOptions(options, false)); });
}

absl::StatusOr<Result> RunLive(const ClusterConfig& cluster, const Options& options) {
  return StatusOrResultOf([&] { return RaceContenders(&cluster, CheckedOptions(options, true)); });
}

}  // namespace nsctl::bench
