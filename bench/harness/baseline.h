// A result as JSON, and the comparison with one that was saved.
#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <vector>

#include "nsctl/bench.h"

namespace nsctl::bench {

boost::json::value ResultDocument(const Result& result);

// Throws BadInput unless `options.baseline` holds a result that this run can be compared with.
Result LoadBaseline(const Options& options, bool simulated);

// One line for each figure that rose beyond the tolerance.
std::vector<std::string> Regressions(const Result& result, const Result& baseline,
                                     double tolerance);

}  // namespace nsctl::bench
