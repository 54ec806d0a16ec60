// The record of a series of races, and its file format.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace nsctl::bench {

// By the names in kFigures.
using Figures = std::map<std::string, double>;

struct Figure {
  const char* name;
  const char* heading;
};

// In the order of a table's columns.
inline constexpr Figure kFigures[] = {
    {"seconds", "seconds"},
    {"past_hold_p99_seconds", "p99 past the hold, s"},
    {"requests_per_namespace", "requests a namespace"},
    {"waiting_requests_per_minute", "requests a minute while stuck"},
    // No race records this one, but saved results hold it.
    {"waiting_requests", "requests in the second minute"},
    {"release_seconds", "seconds from release"},
    {"first_namespace_seconds", "first namespace, s"},
    {"controller_cpu_seconds", "controller CPU, s"},
    {"controller_rss_mib", "controller RSS, MiB"},
    {"stock_cpu_seconds", "stock's CPU beside it, s"},
    {"apiserver_cpu_seconds", "apiserver CPU, s"},
    {"etcd_cpu_seconds", "etcd CPU, s"},
    {"unrelated_get_p99_ms", "unrelated GET p99, ms"},
    {"leaked_objects", "leaked"},
};

struct RaceRun {
  std::string workload;
  std::string contender;
  Figures figures;
};

struct Results {
  // Runs are comparable only if these two are equal.
  std::string machine;
  double scale = 1;

  std::vector<RaceRun> runs;

  // Each in order of first appearance.
  std::vector<std::string> Workloads() const;
  std::vector<std::string> Contenders(std::string_view workload) const;

  // The figure from each run that has it.
  std::vector<double> Samples(std::string_view workload, std::string_view contender,
                              const std::string& figure) const;
  int CountRuns(std::string_view workload, std::string_view contender) const;
};

// Throws, naming the file, unless it holds results of a known version.
Results LoadResults(const std::filesystem::path& path);
void SaveResults(const std::filesystem::path& path, const Results& results);

}  // namespace nsctl::bench
