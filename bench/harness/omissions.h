// What a shape asks of a real cluster, and a simulation does not do.
#pragma once

#include <string>
#include <vector>

#include "harness/shape.h"

namespace nsctl::bench {

// One note for each such thing, which names the kinds that ask for it.
std::vector<std::string> DescribeOmissions(const Shape& shape);

}  // namespace nsctl::bench
