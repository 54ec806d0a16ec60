#include "nsctl/bench.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>

#include "base/status.h"
#include "fmt/format.h"
#include "harness/arena.h"
#include "harness/baseline.h"
#include "harness/errors.h"
#include "harness/figures.h"

namespace nsctl::bench {
namespace {

// Returns them with both callbacks set, and the controller's reach left to the arena.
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
      !config.namespace_uids.empty() || config.only_requested) {
    options.on_note("leader election and the settings that choose namespaces do not apply here");
  }
  config.leader_election = {};
  config.namespace_selector.clear();
  config.namespace_uids.clear();
  config.only_requested = false;
  const absl::Status valid = Validate(config);
  require(valid.ok(), text::MessageOf(valid));
  return options;
}

void AddFindings(const Result::Run& run, std::vector<std::string>& findings) {
  if (const double left = run.figures.at("unfinished_namespaces"); left > 0)
    findings.push_back(fmt::format("{} did not finish {:.0f} namespaces", run.contender, left));
  if (const auto leaked = run.figures.find("leaked_objects");
      leaked != run.figures.end() && leaked->second > 0) {
    findings.push_back(fmt::format("{} leaked {:.0f} objects", run.contender, leaked->second));
  }
}

// Simulates unless there is a cluster.
Result RaceContenders(const ClusterConfig* cluster, const Options& options) {
  Result result{
      .simulated = cluster == nullptr, .namespaces = options.namespaces, .rate = options.rate};
  std::vector<Manifest> manifests = ReadManifests(options.shape);
  std::optional<Result> baseline;
  if (!options.baseline.empty()) baseline = LoadBaseline(options, result.simulated);
  const std::unique_ptr<Arena> arena = result.simulated
                                           ? OpenSimulatedArena(std::move(manifests), options)
                                           : OpenLiveArena(*cluster, std::move(manifests), options);
  result.shape = arena->shape().CountByType();
  for (const std::string& note : arena->shape().notes) options.on_note(note);
  // That may be the very change that the gate is to judge.
  if (baseline && baseline->shape != result.shape)
    options.on_note("the baseline's namespaces held other objects than these");

  for (const std::string& contender : options.contenders) {
    result.runs.push_back(SummarizeRun(contender, arena->Race(contender), options.namespaces));
    AddFindings(result.runs.back(), result.findings);
    if (!result.simulated && options.interrupted()) throw Interrupted();
  }
  if (baseline) {
    std::ranges::move(Regressions(result, *baseline, options.tolerance),
                      std::back_inserter(result.findings));
  }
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
