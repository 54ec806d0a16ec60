#include <algorithm>
#include <cmath>
#include <vector>

#include "common/statistics.h"
#include "fmt/format.h"
#include "fmt/ranges.h"
#include "results/report.h"

namespace nsctl::bench {
namespace {

std::string TableCell(std::string_view figure, const std::vector<double>& samples) {
  if (samples.empty()) return "";
  const Summary summary = Summarize(samples);
  if (figure == "leaked_objects") return FormatFigure(summary.max);
  if (figure != "seconds" || samples.size() == 1) return FormatFigure(summary.median);
  return fmt::format("{} ({} to {})", FormatFigure(summary.median), FormatFigure(summary.min),
                     FormatFigure(summary.max));
}

}  // namespace

std::string FormatFigure(double value) {
  if (value == std::round(value)) return fmt::format("{:.0f}", value);
  const int whole_digits = static_cast<int>(std::floor(std::log10(std::abs(value)))) + 1;
  return fmt::format("{:.{}f}", value, std::clamp(3 - whole_digits, 0, 3));
}

std::string WorkloadTable(const Results& results, const std::string& workload) {
  const std::vector<std::string> contenders = results.Contenders(workload);
  std::string header = fmt::format("| `{}` | runs |", workload);
  std::string rule = "|---|--:|";
  std::vector<std::string> rows;
  rows.reserve(contenders.size());
  for (const std::string& contender : contenders) {
    rows.push_back(fmt::format("| {} | {} |", contender, results.CountRuns(workload, contender)));
  }
  for (const Figure& figure : kFigures) {
    const auto samples = [&](const std::string& contender) {
      return results.Samples(workload, contender, figure.name);
    };
    if (std::ranges::all_of(contenders,
                            [&](const std::string& name) { return samples(name).empty(); }))
      continue;
    header += fmt::format(" {} |", figure.heading);
    rule += "--:|";
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[i] += fmt::format(" {} |", TableCell(figure.name, samples(contenders[i])));
    }
  }
  return fmt::format("{}\n{}\n{}\n", header, rule, fmt::join(rows, "\n"));
}

}  // namespace nsctl::bench
