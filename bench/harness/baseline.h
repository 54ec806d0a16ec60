// The gate: a result's comparison with one that was saved.
#pragma once

#include <vector>

#include "harness/venues.h"
#include "nsctl/bench.h"

namespace nsctl::bench {

// Throws BadInput unless `options.baseline` holds a result that this run can be compared with.
Result LoadBaseline(const Options& options, const std::vector<Racer>& racers, bool simulated);

// Adds a finding for each figure of nsctl's that rose beyond the tolerance, or one for a baseline
// that another model simulated.
void AddRegressions(const Result& baseline, double tolerance, Result& result);

}  // namespace nsctl::bench
