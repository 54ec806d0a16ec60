// The gate: a result's comparison with one that was saved.
#pragma once

#include <vector>

#include "harness/venues.h"
#include "nsctl/bench.h"

namespace nsctl::bench {

// Throws BadInput unless `options.baseline` holds a result that this run can be compared with.
Result LoadBaseline(const Options& options, const std::vector<Racer>& racers, bool simulated);

// Throws BadInput if `result` is to simulate another cluster than the baseline did.
void RequireSameModel(const Result& baseline, const Options& options, const Result& result);

// Adds the comparisons, and a finding for each figure of nsctl's that rose beyond the tolerance.
// A baseline that another version of the model simulated gets only a finding.
void Compare(const Result& baseline, double tolerance, Result& result);

}  // namespace nsctl::bench
