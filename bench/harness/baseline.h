// The gate: a result's comparison with one that was saved.
#pragma once

#include "nsctl/bench.h"

namespace nsctl::bench {

// Throws BadInput unless `options.baseline` holds a result that this run can be compared with.
Result LoadBaseline(const Options& options, bool simulated);

// Adds a finding for each figure that rose beyond the tolerance.
void AddRegressions(const Result& baseline, double tolerance, Result& result);

}  // namespace nsctl::bench
