// Where `nsctl bench` opens its arena: on the fake in virtual time, or on a live cluster.
#pragma once

#include <string>
#include <vector>

#include "harness/population.h"
#include "harness/probe.h"
#include "harness/shape.h"
#include "nsctl/bench.h"

namespace nsctl::bench {

// Who deletes the namespaces. On a live cluster, nsctl is as fenced as the cluster is.
enum class Arrangement { kFenced, kUnfenced, kAlone, kStockOnly };

struct Racer {
  std::string name;
  Arrangement arrangement = Arrangement::kFenced;
  ControllerConfig config;
};

inline Duration HoldOf(const ControllerConfig& config) {
  return config.test_cluster ? Duration::zero() : config.hold;
}

// What every racer of a run meets.
struct Course {
  ClusterModel model;
  Shape shape;
  Population population;
};

// Both check the shape, and create nothing.
Shape ShapeOnFake(std::vector<Manifest> manifests);
Shape ShapeOnCluster(const ClusterConfig& cluster, std::vector<Manifest> manifests,
                     const Options& options);

// On namespaces of the racer's own, which are gone when the call returns or throws.
Result::Run RaceOnFake(const Course& course, const Racer& racer, const Options& options);
// Adds to `measured` what it learns of the cluster, and no earlier racer has.
Result::Run RaceOnCluster(const ClusterConfig& cluster, const Course& course, const Racer& racer,
                          const Options& options, ClusterFigures& measured);

}  // namespace nsctl::bench
