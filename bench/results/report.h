// Results as Markdown tables and SVG charts. Every figure is the median of its runs.
#pragma once

#include <string>

#include "results/results.h"

namespace nsctl::bench {

// Three significant digits, and no exponent.
std::string FormatFigure(double value);

// One row for each contender. "leaked" is the worst run's, not the median.
std::string WorkloadTable(const Results& results, const std::string& workload);

// The project's speed targets, each met, missed or not measured.
std::string TargetTable(const Results& results);

// Bars of time, requests and memory for each contender.
std::string WorkloadChart(const Results& results, const std::string& workload);

}  // namespace nsctl::bench
