#include "harness/preparation.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "common/errors.h"
#include "fmt/format.h"
#include "harness/omissions.h"

namespace nsctl::bench {
namespace {

Arrangement ArrangementOf(const std::string& contender) {
  if (contender == "nsctl") return Arrangement::kFenced;
  if (contender == "unfenced") return Arrangement::kUnfenced;
  if (contender == "alone") return Arrangement::kAlone;
  if (contender == "stock") return Arrangement::kStockOnly;
  throw BadInput(
      fmt::format("contenders must be nsctl, unfenced, alone or stock, not \"{}\"", contender));
}

ControllerConfig ForTheBenchmark(ControllerConfig config) {
  config.leader_election = {};
  config.namespace_selector.clear();
  config.only_requested = false;
  config.observe = false;
  // Its Events would outlast the benchmark.
  config.slow_deletion = Duration::zero();
  Must<BadInput>(Validate(config));
  return config;
}

}  // namespace

Options CheckedOptions(Options options, bool live) {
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
  require(!options.contenders.empty(), "contenders must name at least one");
  for (const std::string& contender : options.contenders) {
    const Arrangement arrangement = ArrangementOf(contender);
    require(
        !live || arrangement == Arrangement::kFenced || arrangement == Arrangement::kStockOnly,
        fmt::format("{} is only simulated; live, nsctl races in the cluster as it is", contender));
    require(std::ranges::count(options.contenders, contender) == 1,
            fmt::format("contenders names {} twice", contender));
  }
  for (const NamedConfig& config : options.configs) {
    require(std::ranges::count(options.configs, config.name, &NamedConfig::name) == 1,
            fmt::format("two configs are named \"{}\"", config.name));
  }
  const auto within = [](std::optional<Duration> time, Duration most) {
    return !time || (*time >= Duration::zero() && *time <= most);
  };
  require(within(options.pod_stop, std::chrono::hours(24)) &&
              within(options.finalizer_delay, std::chrono::hours(24)),
          "a pod's stop and a finalizer's delay must be from 0 to 24h");
  require(within(options.etcd_latency, std::chrono::seconds(1)),
          "etcd's latency must be from 0 to 1s");
  require(!live || (options.calibration.empty() && !options.pod_stop && !options.finalizer_delay &&
                    !options.etcd_latency),
          "a calibration, a pod's stop, a finalizer's delay and etcd's latency are for a "
          "simulation; a live cluster has its own");
  if (!options.on_note) options.on_note = [](const std::string&) {};
  if (!options.interrupted) options.interrupted = [] { return false; };
  return options;
}

std::vector<Racer> RacersOf(const Options& options) {
  std::vector<NamedConfig> configs = options.configs;
  if (configs.empty()) configs.push_back({.config = options.controller});
  if (std::ranges::any_of(configs, [](const NamedConfig& each) {
        return !each.config.namespace_selector.empty() || each.config.only_requested;
      })) {
    options.on_note("the settings that choose namespaces do not apply here");
  }
  std::vector<Racer> racers;
  for (const std::string& contender : options.contenders) {
    const Arrangement arrangement = ArrangementOf(contender);
    for (const auto& [name, config] : configs) {
      // Stock needs one only for the clean-up after it.
      const bool is_stock = arrangement == Arrangement::kStockOnly;
      racers.push_back(
          {is_stock || name.empty() ? contender : fmt::format("{} {}", contender, name),
           arrangement, ForTheBenchmark(config)});
      if (is_stock) break;
    }
  }
  return racers;
}

Course PrepareCourse(const ClusterConfig* cluster, const Options& options) {
  Course course{.model = ModelFor(options)};
  std::vector<std::filesystem::path> paths = options.more_shapes;
  if (!options.shape.empty()) paths.insert(paths.begin(), options.shape);
  std::vector<std::string> passed_over;
  std::vector<Manifest> manifests = ReadManifests(paths, passed_over);
  std::ranges::for_each(passed_over, options.on_note);
  course.shape = cluster == nullptr ? ShapeOnFake(std::move(manifests))
                                    : ShapeOnCluster(*cluster, std::move(manifests), options);
  course.population = Populate(course.shape, course.model, options.namespaces);
  std::ranges::for_each(course.shape.notes, options.on_note);
  if (cluster == nullptr) {
    std::ranges::for_each(DescribeOmissions(course.shape), options.on_note);
    std::ranges::for_each(course.population.notes, options.on_note);
  }
  return course;
}

}  // namespace nsctl::bench
