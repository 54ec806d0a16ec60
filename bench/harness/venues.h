// Where `nsctl bench` opens its arena: on the fake in virtual time, or on a live cluster.
#pragma once

#include <string>
#include <vector>

#include "harness/shape.h"
#include "nsctl/bench.h"

namespace nsctl::bench {

// Both check the shape, and create nothing.
Shape ShapeOnFake(std::vector<Manifest> manifests);
Shape ShapeOnCluster(const ClusterConfig& cluster, std::vector<Manifest> manifests,
                     const Options& options);

// On namespaces of the contender's own, which are gone when the call returns or throws.
Result::Run RaceOnFake(const Shape& shape, const std::string& contender, const Options& options);
Result::Run RaceOnCluster(const ClusterConfig& cluster, const Shape& shape,
                          const std::string& contender, const Options& options);

}  // namespace nsctl::bench
