#include "harness/baseline.h"

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <cmath>

#include "base/status.h"
#include "base/yaml_file.h"
#include "fmt/format.h"
#include "harness/errors.h"
#include "harness/figures.h"
#include "results/report.h"

namespace nsctl::bench {
namespace {

constexpr const char* kResultKind = "nsctl-bench";
// Keys may be added within a version. One changes only if a key's meaning does.
constexpr int kResultVersion = 1;

boost::json::value JsonNumber(double value) {
  if (value == std::round(value)) return static_cast<std::int64_t>(value);
  return value;
}

// Read as YAML, which takes JSON as editors and shells save it, and knows its lines.
class BaselineReader {
 public:
  explicit BaselineReader(std::string file) : file_(std::move(file)) {}

  Result Read(const YAML::Node& document) const {
    if (!document.IsMap() || document["kind"].as<std::string>("") != kResultKind)
      Refuse(document, "not a result of `nsctl bench -o json`");
    if (Number(document, "version") != kResultVersion)
      Refuse(document["version"], fmt::format("only version {} can be read", kResultVersion));
    Result result{.simulated = Field<bool>(document, "simulated", "true or false"),
                  .namespaces = Field<int>(document, "namespaces", "a whole number"),
                  .rate = Number(document, "rate"),
                  .shape = Field<std::map<std::string, int>>(document, "shape", "counts by type")};
    for (const YAML::Node& entry : Field<std::vector<YAML::Node>>(document, "runs", "a list")) {
      Result::Run& run = result.runs.emplace_back();
      run.contender = Field<std::string>(entry, "contender", "text");
      const auto figures = Field<YAML::Node>(entry, "figures", "a mapping");
      for (const RunFigure& figure : kRunFigures) {
        if (figures.IsMap() && figures[figure.name])
          run.figures[figure.name] = Number(figures, figure.name);
      }
    }
    return result;
  }

 private:
  [[noreturn]] void Refuse(const YAML::Node& node, std::string_view cause) const {
    throw BadInput(fmt::format("{}:{}: {}", file_, std::max(node.Mark().line, 0) + 1, cause));
  }

  template <typename Value>
  Value Field(const YAML::Node& parent, const char* key, const char* expected) const {
    if (!parent.IsMap() || !parent[key]) Refuse(parent, fmt::format("\"{}\" is missing", key));
    try {
      return parent[key].as<Value>();
    } catch (const YAML::Exception&) {
      Refuse(parent[key], fmt::format("\"{}\" must be {}", key, expected));
    }
  }

  double Number(const YAML::Node& parent, const char* key) const {
    const auto value = Field<double>(parent, key, "a number");
    if (!std::isfinite(value) || value < 0)
      Refuse(parent[key], fmt::format("\"{}\" must be a number, and not negative", key));
    return value;
  }

  std::string file_;
};

const Result::Run* FindRun(const Result& result, const std::string& contender) {
  const auto found = std::ranges::find(result.runs, contender, &Result::Run::contender);
  return found == result.runs.end() ? nullptr : &*found;
}

std::string DescribeLoad(bool simulated, int namespaces, double rate) {
  return fmt::format("{} {} namespaces {}", namespaces, simulated ? "simulated" : "live",
                     rate > 0 ? fmt::format("at {} a second", rate) : "at once");
}

}  // namespace

boost::json::value ResultDocument(const Result& result) {
  boost::json::array runs;
  for (const Result::Run& run : result.runs) {
    boost::json::object figures;
    for (const auto& [name, value] : run.figures) figures[name] = JsonNumber(value);
    runs.push_back({{"contender", run.contender}, {"figures", figures}});
  }
  return {{"kind", kResultKind},
          {"version", kResultVersion},
          {"simulated", result.simulated},
          {"namespaces", result.namespaces},
          {"rate", JsonNumber(result.rate)},
          {"shape", boost::json::object(result.shape.begin(), result.shape.end())},
          {"runs", runs},
          {"findings", boost::json::array(result.findings.begin(), result.findings.end())}};
}

std::string ToJson(const Result& result) {
  return boost::json::serialize(ResultDocument(result)) + "\n";
}

Result LoadBaseline(const Options& options, bool simulated) {
  const std::string file = options.baseline.string();
  const absl::StatusOr<YAML::Node> document = text::ReadYamlFile(options.baseline);
  if (!document.ok()) throw BadInput(text::MessageOf(document.status()));
  Result baseline = BaselineReader(file).Read(*document);

  const std::string theirs = DescribeLoad(baseline.simulated, baseline.namespaces, baseline.rate);
  const std::string ours = DescribeLoad(simulated, options.namespaces, options.rate);
  if (theirs != ours)
    throw BadInput(fmt::format("{} is of {}, and this run of {}", file, theirs, ours));
  // A gate that compares nothing would always pass. Only nsctl's rival may be new.
  for (const std::string& contender : options.contenders) {
    const Result::Run* run = FindRun(baseline, contender);
    if (run != nullptr && run->figures.contains("seconds")) continue;
    if (contender == "nsctl" || options.contenders.size() == 1)
      throw BadInput(fmt::format("{} holds no finished run of {}", file, contender));
  }
  return baseline;
}

std::vector<std::string> Regressions(const Result& result, const Result& baseline,
                                     double tolerance) {
  std::vector<std::string> regressions;
  for (const Result::Run& run : result.runs) {
    const Result::Run* before = FindRun(baseline, run.contender);
    if (before == nullptr) continue;
    for (const RunFigure& figure : kRunFigures) {
      const auto now = run.figures.find(figure.name);
      const auto then = before->figures.find(figure.name);
      if (!figure.gated || now == run.figures.end() || then == before->figures.end() ||
          now->second <= then->second * (1 + tolerance)) {
        continue;
      }
      regressions.push_back(fmt::format("{} regressed: {} rose from {} to {}, by more than {:g}%",
                                        run.contender, figure.name, FormatFigure(then->second),
                                        FormatFigure(now->second), tolerance * 100));
    }
  }
  return regressions;
}

}  // namespace nsctl::bench
