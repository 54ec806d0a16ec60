#include "common/statistics.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace nsctl::bench {

Summary Summarize(std::vector<double> samples) {
  if (samples.empty()) throw std::runtime_error("no samples were taken");
  std::ranges::sort(samples);
  const std::size_t count = samples.size();
  return {.min = samples.front(),
          .mean = std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(count),
          .median = std::midpoint(samples[(count - 1) / 2], samples[count / 2]),
          .p90 = samples[(count * 90 + 99) / 100 - 1],
          .p99 = samples[(count * 99 + 99) / 100 - 1],
          .max = samples.back()};
}

}  // namespace nsctl::bench
