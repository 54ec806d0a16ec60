// What a simulation takes the cluster to be like, and how a live result changes that.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "nsctl/bench.h"
#include "nsctl/fake/config.h"

namespace nsctl::bench {

// The keys of Result::cluster.
inline constexpr const char* kRoundTripSeconds = "round_trip_seconds";
inline constexpr const char* kDeleteSeconds = "delete_seconds";
inline constexpr const char* kDeletesPerSecond = "deletes_per_second";
inline constexpr const char* kDeletesPerSecondMin = "deletes_per_second_min";
inline constexpr const char* kDeletesPerSecondMax = "deletes_per_second_max";
inline constexpr const char* kNamespacedTypes = "namespaced_types";
inline constexpr const char* kNodes = "nodes";
inline constexpr const char* kPodStopSeconds = "pod_stop_seconds";
inline constexpr const char* kFinalizerSeconds = "finalizer_seconds";

// Raise it with any change that moves simulated figures enough to spoil a baseline.
inline constexpr int kModelVersion = 3;

// The defaults are those of the control plane in docs/benchmarking.md.
struct ClusterModel {
  Duration round_trip = std::chrono::microseconds(300);
  Duration etcd_latency = std::chrono::milliseconds(5);
  // Of config maps, with many in flight. It scales the processor time of all requests.
  double deletes_per_second = 1500;
  // Unused CRDs make up any difference to those that are built in or in the shape.
  int namespaced_types = 0;
  // A DaemonSet has a pod on each.
  int nodes = 3;
  // By default it follows from each pod's grace period.
  std::optional<Duration> pod_stop;
  Duration finalizer_delay = std::chrono::seconds(1);

  fake::CostConfig Cost(bool fenced) const;
  // For Result::model_settings.
  std::map<std::string, double> Settings() const;
};

// Empty unless the samples in `cluster`, as in Result::cluster, disagree too much to calibrate.
std::string WhyTooNoisy(const std::map<std::string, double>& cluster);

// The defaults, then `options.calibration`, then what the options state. Throws BadInput.
ClusterModel ModelFor(const Options& options);

}  // namespace nsctl::bench
