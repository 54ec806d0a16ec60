// Summaries of measured samples.
#pragma once

#include <chrono>
#include <vector>

#include "nsctl/connection.h"

namespace nsctl::bench {

inline double Seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

inline Duration FromSeconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

struct Summary {
  double min = 0;
  double mean = 0;
  double median = 0;
  // By nearest rank, so p99 is the maximum of fewer than 100 samples.
  double p90 = 0;
  double p99 = 0;
  double max = 0;
};

// Throws if there are no samples: nothing measured must not read as zero.
Summary Summarize(std::vector<double> samples);

}  // namespace nsctl::bench
