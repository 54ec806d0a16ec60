// From a caller's options to who races, and on what. All three throw BadInput.
#pragma once

#include <vector>

#include "harness/venues.h"

namespace nsctl::bench {

// Returns them with both callbacks set.
Options CheckedOptions(Options options, bool live);

// Each of nsctl's contenders with each config, whose reach is left to the venue.
std::vector<Racer> RacersOf(const Options& options);

// For a simulation, unless there is a cluster. It passes its notes to the options' callback.
Course PrepareCourse(const ClusterConfig* cluster, const Options& options);

}  // namespace nsctl::bench
