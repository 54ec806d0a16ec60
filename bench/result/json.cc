#include "result/json.h"

#include <algorithm>
#include <cmath>

#include "base/yaml_documents.h"
#include "common/errors.h"
#include "common/request.h"
#include "fmt/format.h"
#include "nsctl/text.h"
#include "result/figures.h"

namespace nsctl::bench {
namespace {

constexpr const char* kResultKind = "nsctl-bench";
// Keys may be added within a version. One changes only if a key's meaning does.
constexpr int kResultVersion = 1;

template <typename Number>
boost::json::object ObjectOf(const std::map<std::string, Number>& numbers) {
  return boost::json::object(numbers.begin(), numbers.end());
}

boost::json::object RunDocument(const Result::Run& run) {
  // Enough for the chart.
  const std::size_t kept = std::min<std::size_t>(run.gone_after.size(), 100);
  boost::json::array gone_after;
  for (std::size_t i = 1; i <= kept; ++i) {
    const double seconds = run.gone_after[i * run.gone_after.size() / kept - 1];
    gone_after.push_back(std::round(seconds * 1e3) / 1e3);
  }
  boost::json::object document = {
      {"contender", run.contender}, {"figures", ObjectOf(run.figures)}, {"gone_after", gone_after}};
  if (!run.note.empty()) document["note"] = run.note;
  return document;
}

// A value in a file. Reading it as what it is not throws BadInput.
struct Saved {
  [[noreturn]] void Refuse(std::string_view cause) const {
    throw BadInput(fmt::format("{}:{}: {}", file, document.line_of(pointer), cause));
  }
  void Require(bool holds, std::string_view expected) const {
    if (holds) return;
    Refuse(fmt::format("\"{}\" must be {}", pointer.substr(pointer.rfind('/') + 1), expected));
  }

  bool Has(std::string_view key) const {
    return value.is_object() && value.get_object().contains(key);
  }
  Saved operator[](const std::string& key) const {
    if (!Has(key)) Refuse(fmt::format("\"{}\" is missing", key));
    return {file, document, value.at(key), pointer + "/" + key};
  }
  std::vector<std::string> Keys() const {
    Require(value.is_object(), "a mapping");
    std::vector<std::string> keys;
    for (const auto& entry : value.get_object()) keys.emplace_back(entry.key());
    return keys;
  }
  std::vector<Saved> Items() const {
    Require(value.is_array(), "a list");
    std::vector<Saved> items;
    for (const boost::json::value& item : value.get_array())
      items.push_back({file, document, item, fmt::format("{}/{}", pointer, items.size())});
    return items;
  }
  std::string Text() const {
    Require(value.is_string(), "text");
    return std::string(value.get_string());
  }
  double Number(double least = 0) const {
    Require(value.is_number() && value.to_number<double>() >= least, "a number, and not negative");
    // Boost may be a bit off in reading a decimal.
    return std::stod(fmt::format("{:.15g}", value.to_number<double>()));
  }
  std::map<std::string, double> Numbers() const {
    std::map<std::string, double> numbers;
    for (const std::string& key : Keys()) numbers[key] = (*this)[key].Number();
    return numbers;
  }
  int Count() const {
    Require(value.is_int64() && Number() <= 1e6, "a whole number, up to a million");
    return static_cast<int>(value.get_int64());
  }

  const std::string& file;
  const text::YamlDocument& document;
  const boost::json::value& value;
  std::string pointer;
};

void RequireVersion(const Saved& saved) {
  if (saved["version"].value != kResultVersion)
    saved["version"].Refuse(fmt::format("only version {} can be read", kResultVersion));
}

// A chart's file is named after it.
std::string ReadWorkload(const Saved& saved) {
  std::string name = saved["workload"].Text();
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
    saved["workload"].Refuse(fmt::format("\"{}\" is not a workload's name", name));
  return name;
}

Result::Run ReadRun(const Saved& saved) {
  Result::Run run{.contender = saved["contender"].Text()};
  for (const std::string& name : saved["figures"].Keys()) {
    if (name != "past_hold_p99_seconds") run.figures[name] = saved["figures"][name].Number();
  }
  if (saved.Has("note")) run.note = saved["note"].Text();
  if (!saved.Has("gone_after")) return run;
  for (const Saved& seconds : saved["gone_after"].Items())
    run.gone_after.push_back(seconds.Number());
  std::ranges::sort(run.gone_after);
  return run;
}

Result ReadResult(const Saved& saved) {
  if (StringAt(saved.value, "/kind") != kResultKind)
    saved.Refuse("not a result of `nsctl bench -o json`");
  RequireVersion(saved);
  saved["simulated"].Require(saved["simulated"].value.is_bool(), "true or false");
  Result result{.simulated = saved["simulated"].value.get_bool(),
                .namespaces = saved["namespaces"].Count(),
                .rate = saved["rate"].Number()};
  for (const std::string& type : saved["shape"].Keys())
    result.shape[type] = saved["shape"][type].Count();
  for (const Saved& run : saved["runs"].Items()) result.runs.push_back(ReadRun(run));
  if (saved.Has("findings")) {
    for (const Saved& finding : saved["findings"].Items())
      result.findings.push_back(finding.Text());
  }
  if (saved.Has("workload")) result.workload = ReadWorkload(saved);
  if (saved.Has("machine")) result.machine = saved["machine"].Text();
  if (saved.Has("model")) result.model = saved["model"].Count();
  if (saved.Has("made")) {
    for (const std::string& type : saved["made"].Keys())
      result.made[type] = saved["made"][type].Count();
  }
  if (saved.Has("cluster")) result.cluster = saved["cluster"].Numbers();
  if (saved.Has("model_settings")) result.model_settings = saved["model_settings"].Numbers();
  if (saved.Has("comparisons")) {
    for (const Saved& each : saved["comparisons"].Items()) {
      result.comparisons.push_back({each["contender"].Text(), each["figure"].Text(),
                                    each["baseline"].Number(), each["now"].Number()});
    }
  }
  return result;
}

// Up to release 0.2.0 the race had a form of its own, with the runs of all workloads in one list.
std::vector<Result> MigrateRaceResults(const Saved& saved) {
  RequireVersion(saved);
  const std::string machine = AtScale(saved["machine"].Text(), saved["scale"].Number());
  std::vector<Result> results;
  for (const Saved& entry : saved["runs"].Items()) {
    const std::string workload = ReadWorkload(entry);
    auto result = std::ranges::find(results, workload, &Result::workload);
    if (result == results.end())
      result =
          results.insert(result, {.simulated = false, .workload = workload, .machine = machine});
    Result::Run& run = result->runs.emplace_back(ReadRun(entry));
    if (entry["figures"].Has("past_hold_p99_seconds")) {
      const double hold = workload == "test-cluster" ? 0 : 5;
      run.figures["lag_p99_seconds"] =
          hold + entry["figures"]["past_hold_p99_seconds"].Number(-hold);
    }
    AddFindings(run, result->findings);
  }
  return results;
}

}  // namespace

std::string ToJson(const Result& result) {
  boost::json::array runs;
  for (const Result::Run& run : result.runs) runs.push_back(RunDocument(run));
  boost::json::object document = {
      {"kind", kResultKind},
      {"version", kResultVersion},
      {"simulated", result.simulated},
      {"namespaces", result.namespaces},
      {"rate", result.rate},
      {"shape", ObjectOf(result.shape)},
      {"runs", runs},
      {"findings", boost::json::array(result.findings.begin(), result.findings.end())}};
  if (!result.workload.empty()) document["workload"] = result.workload;
  if (!result.machine.empty()) document["machine"] = result.machine;
  if (result.model > 1) document["model"] = result.model;
  if (!result.made.empty()) document["made"] = ObjectOf(result.made);
  if (!result.cluster.empty()) document["cluster"] = ObjectOf(result.cluster);
  if (!result.model_settings.empty()) document["model_settings"] = ObjectOf(result.model_settings);
  boost::json::array comparisons;
  for (const auto& [contender, figure, baseline, now] : result.comparisons) {
    comparisons.push_back(boost::json::object{
        {"contender", contender}, {"figure", figure}, {"baseline", baseline}, {"now", now}});
  }
  if (!comparisons.empty()) document["comparisons"] = comparisons;
  return PlainJson(document) + "\n";
}

std::string PlainJson(const boost::json::value& value) {
  return text::ReadableJson(boost::json::serialize(value));
}

std::vector<Result> LoadResults(const std::filesystem::path& path) {
  const std::string file = path.string();
  const std::vector<text::YamlDocument> documents = Must<BadInput>(text::ReadYamlDocuments(path));
  if (documents.size() != 1) throw BadInput(file + ":1: not a result of `nsctl bench -o json`");
  const boost::json::value value = ParseDeepJson(documents.front().json);
  const Saved saved{file, documents.front(), value};
  if (saved.Has("scale")) return MigrateRaceResults(saved);
  if (!value.is_array()) return {ReadResult(saved)};
  std::vector<Result> results;
  for (const Saved& each : saved.Items()) results.push_back(ReadResult(each));
  return results;
}

std::string AtScale(const std::string& machine, double scale) {
  return scale == 1 ? machine : fmt::format("{}; at scale {:g}", machine, scale);
}

}  // namespace nsctl::bench
