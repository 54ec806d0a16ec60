// The figures of a run. Their names are kept for good, as keys in JSON.
#pragma once

#include <string>
#include <vector>

#include "nsctl/bench.h"

namespace nsctl::bench {

struct Figure {
  std::string name;
  std::string heading;
  // A rise beyond the tolerance is a regression.
  bool gated = false;
};

// In the order of the table's rows.
const std::vector<Figure>& KnownFigures();

// Three significant digits, and no exponent.
std::string FormatFigure(double value);

// Zero if it was not measured.
double FigureOf(const Result::Run& run, const std::string& name);

// One line if the run left namespaces unfinished, and one if it leaked.
void AddFindings(const Result::Run& run, std::vector<std::string>& findings);

// Each contender's runs from the fastest on, and the contenders in order of first appearance.
std::vector<std::vector<Result::Run>> RunsByContender(const Result& result);

}  // namespace nsctl::bench
