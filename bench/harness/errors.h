// The failures that a benchmark's caller tells from the rest. The public calls turn each exception
// into a status.
#pragma once

#include <stdexcept>

namespace nsctl::bench {

// The options, the shape or the baseline.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted") {}
};

}  // namespace nsctl::bench
