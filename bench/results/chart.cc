#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "common/statistics.h"
#include "fmt/format.h"
#include "results/report.h"
#include "results/svg.h"

namespace nsctl::bench {
namespace {

constexpr int kLabelWidth = 110;
constexpr int kPanelWidth = 240;
constexpr int kLongestBar = 175;
constexpr int kFirstRowTop = 62;
constexpr int kRowHeight = 28;

bool RunsNsctl(const std::string& contender) {
  return contender.starts_with("nsctl") || contender.starts_with("beside") ||
         contender.starts_with("fenced") || contender.starts_with("early");
}

int RowTop(std::size_t row) { return kFirstRowTop + static_cast<int>(row) * kRowHeight; }

// Empty if no contender has the figure.
std::string ChartPanel(const Results& results, const std::string& workload, const Figure& figure,
                       int left) {
  const std::vector<std::string> contenders = results.Contenders(workload);
  std::vector<std::pair<std::size_t, double>> bars;
  double largest = 0;
  for (std::size_t row = 0; row < contenders.size(); ++row) {
    const std::vector<double> samples = results.Samples(workload, contenders[row], figure.name);
    if (samples.empty()) continue;
    bars.emplace_back(row, Summarize(samples).median);
    largest = std::max(largest, bars.back().second);
  }
  if (bars.empty()) return "";

  std::string panel = SvgText(left, kFirstRowTop - 10, figure.heading, R"( fill="#59636e")");
  for (const auto& [row, value] : bars) {
    const double length = largest > 0 ? kLongestBar * value / largest : 0;
    panel += fmt::format("<rect x=\"{}\" y=\"{}\" width=\"{:.1f}\" height=\"20\" fill=\"{}\"/>\n",
                         left, RowTop(row), length, ContenderColour(contenders[row]));
    panel += SvgText(left + length + 6, RowTop(row) + 15, FormatFigure(value));
  }
  return panel;
}

}  // namespace

std::string SvgText(double x, int y, const std::string& text, std::string_view attributes) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{}\"{}>{}</text>\n", x, y, attributes,
                     absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}}));
}

const char* ContenderColour(const std::string& contender) {
  return RunsNsctl(contender) ? "#0969da" : "#afb8c1";
}

std::string SvgDocument(int width, int height, const std::string& body) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-family="sans-serif" font-size="14" fill="#1f2328">
<rect width="{0}" height="{1}" fill="#ffffff"/>
{2}</svg>
)",
      width, height, body);
}

std::string WorkloadChart(const Results& results, const std::string& workload) {
  const std::set<std::string_view> charted = {
      "seconds",          "requests_per_namespace", "waiting_requests_per_minute",
      "waiting_requests", "release_seconds",        "controller_rss_mib"};
  std::string body =
      SvgText(12, 24, workload + ": medians, shorter is better", R"( font-weight="bold")");
  const std::vector<std::string> contenders = results.Contenders(workload);
  for (std::size_t row = 0; row < contenders.size(); ++row)
    body += SvgText(12, RowTop(row) + 15, contenders[row]);

  int width = kLabelWidth;
  for (const Figure& figure : kFigures) {
    if (!charted.contains(figure.name)) continue;
    const std::string panel = ChartPanel(results, workload, figure, width);
    body += panel;
    if (!panel.empty()) width += kPanelWidth;
  }
  return SvgDocument(width, RowTop(contenders.size()) + 8, body);
}

}  // namespace nsctl::bench
