// A result as text and as SVG. Both chart how many namespaces each contender has left over time.
#include <algorithm>
#include <array>
#include <cmath>

#include "fmt/format.h"
#include "harness/figures.h"
#include "results/report.h"
#include "results/svg.h"

namespace nsctl::bench {
namespace {

std::string Headline(const Result& result) {
  int objects = 0;
  for (const auto& [type, count] : result.shape) objects += count;
  return fmt::format("{}: {} namespaces of {} objects, deleted {}",
                     result.simulated ? "Simulated" : "Live", result.namespaces, objects,
                     result.rate > 0 ? fmt::format("at {} a second", result.rate) : "at once");
}

double LastGone(const Result& result) {
  double last = 0;
  for (const Result::Run& run : result.runs) {
    if (!run.gone_after.empty()) last = std::max(last, run.gone_after.back());
  }
  return last;
}

// From 1 to 0.
double ShareLeft(const Result& result, const Result::Run& run, double seconds) {
  const auto gone = std::ranges::upper_bound(run.gone_after, seconds) - run.gone_after.begin();
  return 1 - static_cast<double>(gone) / std::max(result.namespaces, 1);
}

std::string FiguresTable(const Result& result) {
  std::string table = fmt::format("{:22}", "");
  for (const Result::Run& run : result.runs) table += fmt::format("{:>10}", run.contender);
  for (const RunFigure& figure : kRunFigures) {
    table += fmt::format("\n{:22}", figure.heading);
    for (const Result::Run& run : result.runs) {
      const auto found = run.figures.find(figure.name);
      table +=
          fmt::format("{:>10}", found == run.figures.end() ? "-" : FormatFigure(found->second));
    }
  }
  return table + "\n";
}

std::string BlockChart(const Result& result, double span) {
  constexpr int kColumns = 64;
  constexpr int kRows = 3;
  constexpr std::array kEighths = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string chart = "\nNamespaces left\n";
  for (const Result::Run& run : result.runs) {
    for (int row = kRows - 1; row >= 0; --row) {
      std::string line = fmt::format("{:6}│", row == kRows - 1 ? run.contender : "");
      for (int column = 0; column < kColumns; ++column) {
        const double height = kRows * ShareLeft(result, run, span * column / kColumns) - row;
        line += kEighths.at(static_cast<std::size_t>(std::clamp(std::ceil(height * 8), 0.0, 8.0)));
      }
      chart += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    chart += fmt::format("{:6}└{:─<{}}\n", "", "", kColumns);
  }
  return chart + fmt::format("{:6}0{:>{}} s\n", "", FormatFigure(span), kColumns - 2);
}

}  // namespace

std::string ToText(const Result& result) {
  std::string text = Headline(result) + "\n\n" + FiguresTable(result);
  if (const double span = LastGone(result); span > 0) text += BlockChart(result, span);
  if (!result.findings.empty()) text += "\n";
  for (const std::string& finding : result.findings) text += finding + "\n";
  return text;
}

std::string ToSvg(const Result& result) {
  constexpr int kLeft = 64;
  constexpr int kTop = 64;
  constexpr int kWidth = 520;
  constexpr int kHeight = 200;
  constexpr std::string_view kEndAligned = R"( text-anchor="end")";
  const double span = LastGone(result);
  std::string body =
      SvgText(12, 24, Headline(result), R"( font-weight="bold")") +
      SvgText(12, 48, "namespaces left", R"( fill="#59636e")") +
      SvgText(kLeft - 8, kTop + 5, std::to_string(result.namespaces), kEndAligned) +
      SvgText(kLeft - 8, kTop + kHeight + 20, "0", kEndAligned) +
      SvgText(kLeft + kWidth, kTop + kHeight + 20, FormatFigure(span) + " s", kEndAligned) +
      fmt::format("<path d=\"M{} {}v{}h{}\" fill=\"none\" stroke=\"#59636e\"/>\n", kLeft, kTop,
                  kHeight, kWidth);
  int legend_top = kTop;
  for (const Result::Run& run : result.runs) {
    std::string points;
    for (int x = 0; x <= kWidth; ++x) {
      const double left = ShareLeft(result, run, span * (static_cast<double>(x) / kWidth));
      points += fmt::format("{},{:.1f} ", kLeft + x, kTop + kHeight * (1 - left));
    }
    const char* colour = ContenderColour(run.contender);
    const auto seconds = run.figures.find("seconds");
    body +=
        fmt::format("<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"3\"/>\n",
                    points, colour);
    body += fmt::format("<rect x=\"{}\" y=\"{}\" width=\"12\" height=\"12\" fill=\"{}\"/>\n",
                        kLeft + kWidth + 16, legend_top, colour);
    body += SvgText(kLeft + kWidth + 34, legend_top + 11,
                    run.contender + (seconds == run.figures.end()
                                         ? ", unfinished"
                                         : ", " + FormatFigure(seconds->second) + " s"));
    legend_top += 24;
  }
  return SvgDocument(kLeft + kWidth + 160, kTop + kHeight + 32, body);
}

}  // namespace nsctl::bench
