#include "harness/cluster_model.h"

#include <algorithm>
#include <cmath>

#include "common/errors.h"
#include "common/statistics.h"
#include "fmt/format.h"
#include "result/json.h"

namespace nsctl::bench {
namespace {

// The processors of a control plane, and the time that one of them needs for a single delete.
struct Processors {
  explicit Processors(double deletes_per_second)
      : count(std::max(2, static_cast<int>(std::lround(deletes_per_second / 500)))),
        delete_time(FromSeconds(count / deletes_per_second)) {}

  // Costs are in single deletes, which is what a live run measures.
  Duration Times(double deletes) const {
    return std::chrono::duration_cast<Duration>(delete_time * deletes);
  }

  int count;
  Duration delete_time;
};

void Calibrate(const Options& options, ClusterModel& model) {
  const std::filesystem::path& path = options.calibration;
  const std::vector<Result> saved = LoadResults(path);
  if (saved.size() != 1 || saved.front().simulated ||
      !saved.front().cluster.contains(kDeletesPerSecond)) {
    throw BadInput(
        path.string() +
        " holds no latencies; write it with this release's `nsctl bench --live -o json`");
  }
  const std::map<std::string, double>& cluster = saved.front().cluster;
  const auto read = [&](const char* key, double least, double most) {
    const auto found = cluster.find(key);
    if (found == cluster.end() || found->second < least || found->second > most) {
      throw BadInput(
          fmt::format("{}: cluster.{} must be from {} to {}", path.string(), key, least, most));
    }
    return found->second;
  };
  model.deletes_per_second = read(kDeletesPerSecond, 1, 1e6);
  if (const std::string noise = WhyTooNoisy(cluster); !noise.empty())
    throw BadInput(fmt::format("{}: {}; measure again when it is quieter", path.string(), noise));
  if (!cluster.contains(kDeletesPerSecondMin) || !cluster.contains(kDeletesPerSecondMax)) {
    options.on_note(path.string() +
                    " rests on one sample, which may be far off; this release takes several");
  }
  model.round_trip = FromSeconds(read(kRoundTripSeconds, 0, 10));
  // A lone delete is its processor time, and two of etcd's replies.
  const Duration waiting =
      FromSeconds(read(kDeleteSeconds, 0, 10)) - Processors(model.deletes_per_second).delete_time;
  model.etcd_latency = std::max(Duration::zero(), waiting / 2);
  model.namespaced_types = static_cast<int>(read(kNamespacedTypes, 0, 10'000));
  if (cluster.contains(kNodes)) model.nodes = static_cast<int>(read(kNodes, 0, 100'000));
  if (cluster.contains(kPodStopSeconds))
    model.pod_stop = FromSeconds(read(kPodStopSeconds, 0, 86400));
  if (cluster.contains(kFinalizerSeconds))
    model.finalizer_delay = FromSeconds(read(kFinalizerSeconds, 0, 86400));
}

}  // namespace

fake::CostConfig ClusterModel::Cost(bool fenced) const {
  using fake::Verb;
  const Processors processors(deletes_per_second);
  fake::CostConfig cost = fake::TwoCoreLoopbackCost();
  cost.round_trip = round_trip;
  cost.etcd_latency = etcd_latency;
  cost.cores = processors.count;
  cost.seats = 300 * processors.count;
  // Fitted on the first three shapes of docs/benchmarking.md.
  cost.per_verb = {
      {Verb::kGet, processors.Times(0.5)},    {Verb::kList, processors.Times(0.7)},
      {Verb::kWatch, processors.Times(0.7)},  {Verb::kCreate, processors.Times(1.5)},
      {Verb::kUpdate, processors.Times(1.5)}, {Verb::kPatch, processors.Times(1.5)},
      {Verb::kDelete, processors.Times(1)},   {Verb::kDeleteCollection, processors.Times(0.7)}};
  cost.per_item_listed = processors.Times(0.008);
  // The fence is evaluated for each object.
  cost.per_item_deleted = processors.Times(0.9 + (fenced ? 0.3 : 0));
  return cost;
}

std::map<std::string, double> ClusterModel::Settings() const {
  // To the microsecond, so that they are the same once they have been saved and read.
  const auto seconds = [](Duration time) { return std::round(Seconds(time) * 1e6) / 1e6; };
  std::map<std::string, double> settings = {{kRoundTripSeconds, seconds(round_trip)},
                                            {"etcd_latency_seconds", seconds(etcd_latency)},
                                            {kDeletesPerSecond, deletes_per_second},
                                            {kNamespacedTypes, namespaced_types},
                                            {kNodes, nodes},
                                            {kFinalizerSeconds, seconds(finalizer_delay)}};
  if (pod_stop) settings[kPodStopSeconds] = seconds(*pod_stop);
  return settings;
}

std::string WhyTooNoisy(const std::map<std::string, double>& cluster) {
  constexpr double kWidestSpread = 2;
  const auto least = cluster.find(kDeletesPerSecondMin);
  const auto most = cluster.find(kDeletesPerSecondMax);
  if (least == cluster.end() || most == cluster.end()) return "";
  if (most->second <= kWidestSpread * least->second) return "";
  return fmt::format(
      "the cluster was too noisy to calibrate a simulation: its samples ran from {:.0f} to {:.0f} "
      "deletes a second, which is more than a factor of {}",
      least->second, most->second, kWidestSpread);
}

ClusterModel ModelFor(const Options& options) {
  ClusterModel model;
  if (!options.calibration.empty()) Calibrate(options, model);
  if (options.pod_stop) model.pod_stop = options.pod_stop;
  model.finalizer_delay = options.finalizer_delay.value_or(model.finalizer_delay);
  model.etcd_latency = options.etcd_latency.value_or(model.etcd_latency);
  return model;
}

}  // namespace nsctl::bench
