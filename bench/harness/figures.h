// The figures of a run. Their names are kept for good, as keys in JSON.
#pragma once

#include "harness/arena.h"
#include "nsctl/bench.h"

namespace nsctl::bench {

struct RunFigure {
  const char* name;
  const char* heading;
  // A rise beyond the tolerance is a regression.
  bool gated = false;
};

// In the order of the table's rows.
inline constexpr RunFigure kRunFigures[] = {
    {"seconds", "seconds", true},
    {"namespaces_per_second", "namespaces a second"},
    {"lag_p50_seconds", "lag p50, s", true},
    {"lag_p90_seconds", "lag p90, s"},
    {"lag_p99_seconds", "lag p99, s", true},
    {"lag_max_seconds", "lag max, s"},
    {"requests", "requests"},
    {"requests_per_namespace", "requests a namespace", true},
    {"leaked_objects", "leaked objects"},
    {"unfinished_namespaces", "unfinished namespaces"},
};

// A run that left namespaces unfinished gets no times, which would flatter it.
Result::Run SummarizeRun(const std::string& contender, const Timings& timings, int namespaces);

}  // namespace nsctl::bench
