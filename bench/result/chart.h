// The chart of a result: how many namespaces each contender has left over time. Of several runs
// it shows the median one. ToSvg draws the same.
#pragma once

#include <string>

#include "nsctl/bench.h"

namespace nsctl::bench {

// What was deleted, and how.
std::string Headline(const Result& result);

// For a terminal. Empty if no run says when its namespaces went.
std::string BlockChart(const Result& result);

}  // namespace nsctl::bench
