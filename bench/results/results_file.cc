// The file in which `./dev bench` keeps its runs.
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <stdexcept>

#include "absl/strings/str_join.h"
#include "fmt/format.h"
#include "results/results.h"
#include "support/files.h"

namespace nsctl::bench {
namespace {

constexpr int kResultsVersion = 1;

std::string Quoted(const std::string& text) {
  return boost::json::serialize(boost::json::string(text));
}

const boost::json::value& Field(const boost::json::value& object, std::string_view name) {
  const boost::json::value* field = object.as_object().if_contains(name);
  if (field == nullptr) throw std::runtime_error(fmt::format("\"{}\" is missing", name));
  return *field;
}

Results ParseResults(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const boost::json::value document = boost::json::parse(text, {}, {.allow_comments = true});
  if (Field(document, "version") != kResultsVersion) {
    throw std::runtime_error(fmt::format("only version {} can be read", kResultsVersion));
  }
  Results results{.machine = std::string(Field(document, "machine").as_string()),
                  .scale = Field(document, "scale").to_number<double>()};
  for (const boost::json::value& entry : Field(document, "runs").as_array()) {
    RaceRun run{.workload = std::string(Field(entry, "workload").as_string()),
                .contender = std::string(Field(entry, "contender").as_string())};
    // A chart's file is named after its workload.
    if (run.workload.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") !=
        std::string::npos) {
      throw std::runtime_error(Quoted(run.workload) + " is not a workload's name");
    }
    for (const auto& figure : Field(entry, "figures").as_object()) {
      run.figures[figure.key()] = figure.value().to_number<double>();
    }
    results.runs.push_back(std::move(run));
  }
  return results;
}

}  // namespace

Results LoadResults(const std::filesystem::path& path) {
  const std::string text = test::ReadFile(path);
  try {
    return ParseResults(text);
  } catch (const std::exception& error) {
    throw std::runtime_error(
        fmt::format("{} is not a results file: {}", path.string(), error.what()));
  }
}

// One run a line, in plain decimals, so that the file reads well in a diff.
void SaveResults(const std::filesystem::path& path, const Results& results) {
  std::vector<std::string> lines;
  for (const RaceRun& run : results.runs) {
    std::vector<std::string> figures;
    for (const auto& [name, value] : run.figures)
      figures.push_back(fmt::format("{}: {:.6g}", Quoted(name), value));
    lines.push_back(fmt::format(R"({{"workload": {}, "contender": {}, "figures": {{{}}}}})",
                                Quoted(run.workload), Quoted(run.contender),
                                absl::StrJoin(figures, ", ")));
  }
  test::WriteFile(
      path, fmt::format("{{\"version\": {}, \"machine\": {}, \"scale\": {}, \"runs\": [\n{}\n]}}\n",
                        kResultsVersion, Quoted(results.machine), results.scale,
                        absl::StrJoin(lines, ",\n")));
}

}  // namespace nsctl::bench
