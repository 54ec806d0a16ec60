#include "results/results.h"

#include <algorithm>

namespace nsctl::bench {
namespace {

void AppendOnce(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

}  // namespace

std::vector<std::string> Results::Workloads() const {
  std::vector<std::string> names;
  for (const RaceRun& run : runs) AppendOnce(names, run.workload);
  return names;
}

std::vector<std::string> Results::Contenders(std::string_view workload) const {
  std::vector<std::string> names;
  for (const RaceRun& run : runs) {
    if (run.workload == workload) AppendOnce(names, run.contender);
  }
  return names;
}

std::vector<double> Results::Samples(std::string_view workload, std::string_view contender,
                                     const std::string& figure) const {
  std::vector<double> samples;
  for (const RaceRun& run : runs) {
    if (run.workload == workload && run.contender == contender && run.figures.contains(figure)) {
      samples.push_back(run.figures.at(figure));
    }
  }
  return samples;
}

int Results::CountRuns(std::string_view workload, std::string_view contender) const {
  return static_cast<int>(std::ranges::count_if(runs, [&](const RaceRun& run) {
    return run.workload == workload && run.contender == contender;
  }));
}

}  // namespace nsctl::bench
