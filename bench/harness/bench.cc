#include "nsctl/bench.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "common/errors.h"
#include "fmt/format.h"
#include "harness/baseline.h"
#include "harness/venues.h"
#include "result/figures.h"

namespace nsctl::bench {
namespace {

// Returns them with both callbacks set, and the controller's reach left to the venue.
Options CheckedOptions(Options options) {
  const auto require = [](bool holds, const std::string& cause) {
    if (!holds) throw BadInput(cause);
  };
  require(options.namespaces >= 1 && options.namespaces <= 100'000,
          "namespaces must be from 1 to 100000");
  require(options.rate == 0 || (options.rate >= 0.01 && options.rate <= 1e6),
          "rate must be from 0.01 to 1000000 a second, or 0 for all at once");
  require(std::isfinite(options.tolerance) && options.tolerance >= 0,
          "tolerance must not be negative");
  require(options.timeout > Duration::zero(), "timeout must be positive");
  require(!options.contenders.empty(), "contenders must name nsctl, stock or both");
  for (const std::string& contender : options.contenders) {
    require(contender == "nsctl" || contender == "stock",
            fmt::format("contenders must be nsctl or stock, not \"{}\"", contender));
    require(std::ranges::count(options.contenders, contender) == 1,
            fmt::format("contenders names {} twice", contender));
  }
  if (!options.on_note) options.on_note = [](const std::string&) {};
  if (!options.interrupted) options.interrupted = [] { return false; };

  ControllerConfig& config = options.controller;
  if (config.leader_election.enabled || !config.namespace_selector.empty() ||
      config.only_requested) {
    options.on_note("leader election and the settings that choose namespaces do not apply here");
  }
  config.leader_election = {};
  config.namespace_selector.clear();
  config.only_requested = false;
  Must<BadInput>(Validate(config));
  return options;
}

// Simulates unless there is a cluster.
Result RaceContenders(const ClusterConfig* cluster, const Options& options) {
  Result result{
      .simulated = cluster == nullptr, .namespaces = options.namespaces, .rate = options.rate};
  std::vector<Manifest> manifests = ReadManifests(options.shape);
  std::optional<Result> baseline;
  if (!options.baseline.empty()) baseline = LoadBaseline(options, result.simulated);
  const Shape shape = result.simulated ? ShapeOnFake(std::move(manifests))
                                       : ShapeOnCluster(*cluster, std::move(manifests), options);
  result.shape = shape.CountByType();
  for (const std::string& note : shape.notes) options.on_note(note);
  // That may be the very change that the gate is to judge.
  if (baseline && baseline->shape != result.shape)
    options.on_note("the baseline's namespaces held other objects than these");

  for (const std::string& contender : options.contenders) {
    Result::Run& run = result.runs.emplace_back(
        result.simulated ? RaceOnFake(shape, contender, options)
                         : RaceOnCluster(*cluster, shape, contender, options));
    run.contender = contender;
    AddFindings(run, result.findings);
  }
  if (baseline) AddRegressions(*baseline, options.tolerance, result);
  return result;
}

absl::StatusOr<Result> RaceOrExplain(const ClusterConfig* cluster, const Options& options) {
  try {
    return RaceContenders(cluster, CheckedOptions(options));
  } catch (const BadInput& error) {
    return absl::InvalidArgumentError(error.what());
  } catch (const Interrupted& error) {
    return absl::CancelledError(error.what());
  } catch (const std::exception& error) {
    return absl::AbortedError(error.what());
  }
}

}  // namespace

absl::StatusOr<Result> Simulate(const Options& options) { return RaceOrExplain(nullptr, options); }

absl::StatusOr<Result> RunLive(const ClusterConfig& cluster, const Options& options) {
  return RaceOrExplain(&cluster, options);
}

}  // namespace nsctl::bench
