#include "result/chart.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_replace.h"
#include "fmt/format.h"
#include "result/figures.h"

namespace nsctl::bench {
namespace {

struct Curves {
  explicit Curves(const Result& result) : namespaces(std::max(result.namespaces, 1)) {
    for (const std::vector<Result::Run>& repeats : RunsByContender(result)) {
      const Result::Run& run = runs.emplace_back(repeats[repeats.size() / 2]);
      if (!run.gone_after.empty()) span = std::max(span, run.gone_after.back());
      longest_name = std::max(longest_name, static_cast<int>(run.contender.size()));
    }
  }

  // From 1 to 0, at `step` of `steps` along the span. A saved run holds only a sample of its times.
  double ShareLeft(const Result::Run& run, int step, int steps) const {
    if (run.gone_after.empty()) return 1;
    const double seconds = span * (static_cast<double>(step) / steps);
    const auto gone = std::ranges::upper_bound(run.gone_after, seconds) - run.gone_after.begin();
    const double finished = 1 - FigureOf(run, "unfinished_namespaces") / namespaces;
    return 1 - finished * static_cast<double>(gone) / static_cast<double>(run.gone_after.size());
  }

  int namespaces;
  std::vector<Result::Run> runs;
  double span = 0;
  int longest_name = 0;
};

// A run that an older release saved has a time, and no curve.
bool HasCurve(const Result::Run& run) {
  return !run.gone_after.empty() || FigureOf(run, "unfinished_namespaces") > 0;
}

std::string SvgText(int x, int y, const std::string& text, std::string_view attributes = "") {
  return fmt::format("<text x=\"{}\" y=\"{}\"{}>{}</text>\n", x, y, attributes,
                     absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}}));
}

}  // namespace

std::string Headline(const Result& result) {
  std::string name = result.simulated ? "Simulated" : "Live";
  if (!result.workload.empty()) name = result.workload;
  if (result.namespaces == 0) return name;
  int objects = 0;
  for (const auto& [type, count] : result.shape) objects += count;
  int made = 0;
  for (const auto& [type, count] : result.made) made += count;
  return fmt::format("{}: {} namespaces of {} objects{}, deleted {}", name, result.namespaces,
                     objects, made > 0 ? fmt::format(" and {} from controllers", made) : "",
                     result.rate > 0 ? fmt::format("at {:g} a second", result.rate) : "at once");
}

std::string BlockChart(const Result& result) {
  constexpr int kColumns = 64;
  constexpr int kRows = 3;
  constexpr std::array kEighths = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const Curves curves(result);
  if (curves.span == 0) return "";
  const int margin = curves.longest_name + 1;
  std::string chart = "\nNamespaces left\n";
  for (const Result::Run& run : curves.runs) {
    if (!HasCurve(run)) continue;
    for (int row = kRows - 1; row >= 0; --row) {
      std::string line = fmt::format("{:{}}│", row == kRows - 1 ? run.contender : "", margin);
      for (int column = 0; column < kColumns; ++column) {
        const double height = kRows * curves.ShareLeft(run, column, kColumns) - row;
        line += kEighths.at(static_cast<std::size_t>(std::clamp(std::ceil(height * 8), 0.0, 8.0)));
      }
      chart += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    chart += fmt::format("{:{}}└{:─<{}}\n", "", margin, "", kColumns);
  }
  return chart +
         fmt::format("{:{}}0{:>{}} s\n", "", margin, FormatFigure(curves.span), kColumns - 2);
}

std::string ToSvg(const Result& result) {
  constexpr int kLeft = 64;
  constexpr int kTop = 64;
  constexpr int kWidth = 520;
  constexpr int kHeight = 200;
  constexpr std::string_view kEndAligned = R"( text-anchor="end")";
  constexpr std::array kColours = {"#0969da", "#bf8700", "#1a7f37", "#8250df", "#cf222e",
                                   "#1b7c83", "#bf3989", "#54aeff", "#1f2328"};
  const Curves curves(result);
  std::string body =
      SvgText(12, 24, Headline(result), R"( font-weight="bold")") +
      SvgText(12, 48, "namespaces left", R"( fill="#59636e")") +
      SvgText(kLeft - 8, kTop + 5, std::to_string(result.namespaces), kEndAligned) +
      SvgText(kLeft - 8, kTop + kHeight + 20, "0", kEndAligned) +
      SvgText(kLeft + kWidth, kTop + kHeight + 20, FormatFigure(curves.span) + " s", kEndAligned) +
      fmt::format("<path d=\"M{} {}v{}h{}\" fill=\"none\" stroke=\"#59636e\"/>\n", kLeft, kTop,
                  kHeight, kWidth);
  int legend_top = kTop;
  std::size_t coloured = 0;
  for (const Result::Run& run : curves.runs) {
    std::string points;
    for (int x = 0; x <= kWidth && HasCurve(run); x += 2) {
      points += fmt::format("{},{:.1f} ", kLeft + x,
                            kTop + kHeight * (1 - curves.ShareLeft(run, x, kWidth)));
    }
    const char* colour =
        run.contender == "stock" ? "#afb8c1" : kColours.at(coloured++ % kColours.size());
    body +=
        fmt::format("<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"3\"/>\n",
                    points, colour);
    body += fmt::format("<rect x=\"{}\" y=\"{}\" width=\"12\" height=\"12\" fill=\"{}\"/>\n",
                        kLeft + kWidth + 16, legend_top, colour);
    const double seconds = FigureOf(run, "seconds");
    body +=
        SvgText(kLeft + kWidth + 34, legend_top + 11,
                run.contender + (seconds > 0 ? ", " + FormatFigure(seconds) + " s" : ", no time"));
    legend_top += 24;
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-family="sans-serif" font-size="14" fill="#1f2328">
<rect width="{0}" height="{1}" fill="#ffffff"/>
{2}</svg>
)",
      kLeft + kWidth + 120 + 8 * curves.longest_name, std::max(kTop + kHeight + 32, legend_top),
      body);
}

}  // namespace nsctl::bench
