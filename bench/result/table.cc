// A result as text: a column for each contender, with the median of its runs.
#include <algorithm>

#include "common/statistics.h"
#include "fmt/format.h"
#include "result/chart.h"
#include "result/figures.h"

namespace nsctl::bench {
namespace {

// Those that some run has. One that this release does not know goes by its key.
std::vector<Figure> FiguresIn(const Result& result) {
  std::vector<Figure> figures = KnownFigures();
  for (const Result::Run& run : result.runs) {
    for (const auto& [name, value] : run.figures) {
      if (std::ranges::count(figures, name, &Figure::name) == 0) figures.push_back({name, name});
    }
  }
  std::erase_if(figures, [&](const Figure& figure) {
    return std::ranges::none_of(
        result.runs, [&](const Result::Run& run) { return run.figures.contains(figure.name); });
  });
  return figures;
}

std::string Cell(const std::vector<Result::Run>& runs, const std::string& figure,
                 double Summary::*statistic) {
  std::vector<double> samples;
  for (const Result::Run& run : runs) {
    if (run.figures.contains(figure)) samples.push_back(run.figures.at(figure));
  }
  return samples.empty() ? "-" : FormatFigure(Summarize(samples).*statistic);
}

std::string Table(const Result& result) {
  const auto contenders = RunsByContender(result);
  const std::vector<Figure> figures = FiguresIn(result);
  std::size_t margin = 22;
  for (const Figure& figure : figures) margin = std::max(margin, figure.heading.size());
  std::string table;
  const auto add_row = [&](std::string_view heading, const auto& cell) {
    table += fmt::format("{:{}}", heading, margin);
    for (const std::vector<Result::Run>& runs : contenders) {
      table += fmt::format("  {:>{}}", cell(runs),
                           std::max<std::size_t>(8, runs.front().contender.size()));
    }
    table += "\n";
  };
  add_row("", [](const auto& runs) { return runs.front().contender; });
  const bool repeated = result.runs.size() > contenders.size();
  if (repeated) add_row("runs", [](const auto& runs) { return runs.size(); });
  for (const Figure& figure : figures) {
    const auto add = [&](std::string_view heading, double Summary::*statistic) {
      add_row(heading, [&](const auto& runs) { return Cell(runs, figure.name, statistic); });
    };
    // A median would hide a leak.
    add(figure.heading, figure.name == "leaked_objects" ? &Summary::max : &Summary::median);
    if (!repeated || figure.name != "seconds") continue;
    add("  fastest run", &Summary::min);
    add("  slowest run", &Summary::max);
  }
  return table;
}

std::string ComparisonTable(const std::vector<Result::Comparison>& comparisons) {
  if (comparisons.empty()) return "";
  constexpr std::string_view kHeading = "Against the baseline";
  std::size_t margin = kHeading.size();
  for (const Result::Comparison& each : comparisons)
    margin = std::max(margin, each.contender.size() + each.figure.size() + 2);
  constexpr std::string_view kRow = "{:{}}  {:>8}  {:>8}  {:>8}\n";
  std::string table = "\n" + fmt::format(kRow, kHeading, margin, "baseline", "now", "change");
  for (const auto& [contender, figure, baseline, now] : comparisons) {
    table += fmt::format(kRow, fmt::format("{}: {}", contender, figure), margin,
                         FormatFigure(baseline), FormatFigure(now),
                         baseline > 0 ? fmt::format("{:+.1f}%", 100 * (now / baseline - 1)) : "-");
  }
  return table;
}

}  // namespace

std::string ToText(const Result& result) {
  std::string text = Headline(result) + "\n";
  if (!result.machine.empty()) text += result.machine + "\n";
  text += "\n" + Table(result) + BlockChart(result) + ComparisonTable(result.comparisons);
  for (const Result::Run& run : result.runs) {
    if (!run.note.empty()) text += fmt::format("\n{}: {}\n", run.contender, run.note);
  }
  if (!result.findings.empty()) text += "\n";
  for (const std::string& finding : result.findings) text += finding + "\n";
  return text;
}

}  // namespace nsctl::bench
