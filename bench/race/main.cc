// Races nsctl against kube-controller-manager on a real control plane; see docs/performance.md.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <set>
#include <stdexcept>

#include "common/statistics.h"
#include "fmt/format.h"
#include "fmt/ranges.h"
#include "race/prepared.h"
#include "race/race.h"
#include "result/figures.h"
#include "result/json.h"
#include "support/control_plane.h"

namespace nsctl::bench {
namespace {

struct RaceOptions {
  std::vector<std::string> workloads;
  std::vector<std::string> contenders;
  int repeats = 3;
  double scale = 1;
  int etcd_latency_ms = 5;
  std::filesystem::path out = "build/race";
  std::filesystem::path nsctl =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / "nsctl";
  std::filesystem::path prepared;
  std::vector<std::string> other_programs;
  std::vector<std::string> nsctl_flags;
  bool declare_alone = false;
  bool redo = false;
  bool prepare_only = false;
  bool report_only = false;

  std::filesystem::path ResultsFile() const { return out / "results.json"; }
};

std::vector<Workload> ChosenWorkloads(const RaceOptions& options) {
  const std::vector<Workload> all = Workloads(options.scale);
  std::vector<Workload> chosen;
  for (const std::string& name : options.workloads) {
    chosen.push_back(*std::ranges::find(all, name, &Workload::name));
    chosen.back().etcd_latency = std::chrono::milliseconds(options.etcd_latency_ms);
    if (options.declare_alone) chosen.back().declared_alone = true;
  }
  return chosen;
}

// The workload's entry in `results`, which is added if it is not there.
Result& ResultOf(const Workload& workload, const std::string& machine,
                 std::vector<Result>& results) {
  const auto found = std::ranges::find(results, workload.name, &Result::workload);
  Result& result = found != results.end()
                       ? *found
                       : results.emplace_back(Result{
                             .simulated = false, .workload = workload.name, .machine = machine});
  result.namespaces = workload.namespaces;
  result.rate = workload.deletions_per_second;
  result.shape = workload.CountByType();
  return result;
}

// One workload a line.
void Save(const RaceOptions& options, std::vector<Result>& results) {
  std::vector<std::string> lines;
  for (Result& result : results) {
    std::ranges::stable_sort(result.runs, {}, [](const Result::Run& run) {
      return std::ranges::find(kContenderKinds, run.contender.substr(0, run.contender.find(' ')),
                               &ContenderKind::name);
    });
    result.findings.clear();
    for (const Result::Run& run : result.runs) AddFindings(run, result.findings);
    lines.push_back(ToJson(result));
  }
  test::WriteFile(options.ResultsFile(), fmt::format("[{}]\n", fmt::join(lines, ",")));
}

std::vector<Contender> ContendersFor(const RaceOptions& options, const Workload& workload) {
  std::vector<Contender> contenders;
  for (const std::string& name :
       options.contenders.empty() ? workload.default_contenders : options.contenders) {
    const ContenderKind& kind = *std::ranges::find(kContenderKinds, name, &ContenderKind::name);
    if (!CanRace(kind, workload)) {
      std::cerr << fmt::format("{}, {}: skipped, as they do not go together\n", workload.name,
                               name);
    } else if (kind.runner == Runner::kNsctl) {
      contenders.push_back({kind, options.nsctl, options.nsctl_flags});
    } else {
      contenders.push_back({kind});
    }
    if (name != "nsctl") continue;
    for (const std::string& program : options.other_programs)
      contenders.push_back({.kind = kind, .program = program, .other_program = true});
  }
  return contenders;
}

// Runs each of the workload's contenders that has had fewer runs than `round`. Returns false if
// one failed.
bool RaceRound(const RaceOptions& options, int round, const Workload& workload, Result& result,
               const std::function<void()>& save) {
  bool succeeded = true;
  for (const Contender& contender : ContendersFor(options, workload)) {
    if (std::ranges::count(result.runs, contender.Name(), &Result::Run::contender) >= round)
      continue;
    std::cerr << fmt::format("{}, {}, run {}: ", workload.name, contender.Name(), round);
    const TimePoint start = std::chrono::steady_clock::now();
    try {
      result.runs.push_back(Race(workload, PreparedCluster(workload, options.prepared), contender));
      std::cerr << fmt::format("{} s ({:.0f} s with set-up)\n",
                               FormatFigure(FigureOf(result.runs.back(), "seconds")),
                               Seconds(std::chrono::steady_clock::now() - start));
      save();
    } catch (const std::exception& error) {
      std::cerr << "FAILED: " << error.what() << '\n';
      succeeded = false;
    }
  }
  return succeeded;
}

// Each round runs every contender of every workload once, so that a machine whose speed drifts
// favours neither side of any ratio. Returns false if a run failed.
bool RaceAll(const RaceOptions& options, std::vector<Result>& results) {
  std::string machine = DescribeMachine();
  if (options.etcd_latency_ms > 0)
    machine += fmt::format(", its replies {} ms late", options.etcd_latency_ms);
  if (options.declare_alone)
    machine += "; where no stock controller runs, nsctl has --guard-reused-names=false";
  machine = AtScale(machine, options.scale);
  if (std::ranges::count(results, machine, &Result::machine) < std::ssize(results)) {
    throw std::runtime_error(
        options.ResultsFile().string() +
        " is from another machine, scale, --etcd-latency or --declare-alone; choose another --out");
  }
  std::filesystem::create_directories(options.out);
  std::set<std::string> failed;
  for (int round = 1; round <= options.repeats; ++round) {
    for (const Workload& workload : ChosenWorkloads(options)) {
      if (failed.contains(workload.name)) continue;
      Result& result = ResultOf(workload, machine, results);
      if (options.redo && round == 1) {
        for (const Contender& contender : ContendersFor(options, workload))
          std::erase_if(result.runs,
                        [&](const Result::Run& run) { return run.contender == contender.Name(); });
      }
      if (!RaceRound(options, round, workload, result, [&] { Save(options, results); }))
        failed.insert(workload.name);
    }
  }
  return failed.empty();
}

int RunRaces(const RaceOptions& options) {
  if (const auto reason = test::ControlPlane::WhyUnavailable(); reason && !options.report_only)
    throw std::runtime_error(*reason);
  if (options.prepare_only) {
    for (const Workload& workload : ChosenWorkloads(options)) {
      std::cerr << fmt::format("{}: {}\n", workload.name,
                               PreparedCluster(workload, options.prepared).string());
    }
    return 0;
  }
  std::vector<Result> results;
  if (options.report_only || std::filesystem::exists(options.ResultsFile()))
    results = LoadResults(options.ResultsFile());
  bool succeeded = options.report_only || RaceAll(options, results);
  std::string report;
  for (const Result& result : results) {
    if (result.runs.empty()) continue;
    report += fmt::format("```text\n{}```\n\n", ToText(result));
    test::WriteFile(options.out / (result.workload + ".svg"), ToSvg(result));
    succeeded = succeeded && result.findings.empty();
  }
  test::WriteFile(options.out / "results.md", report);
  std::cout << report;
  return succeeded ? 0 : 1;
}

int RaceMain(int argc, char** argv) {
  RaceOptions options;
  std::string footer = "Workloads:\n";
  std::vector<std::string> names;
  for (const Workload& workload : Workloads(1)) {
    names.push_back(workload.name);
    if (!workload.only_by_name) options.workloads.push_back(workload.name);
    footer += fmt::format("  {:15}{} ({})\n", workload.name, workload.description,
                          fmt::join(workload.default_contenders, ", "));
  }
  std::vector<std::string> kinds;
  for (const ContenderKind& kind : kContenderKinds) kinds.emplace_back(kind.name);
  const test::TempDir scratch;
  options.prepared = scratch.path();
  CLI::App app("Races namespace controllers, each on a fresh etcd and kube-apiserver on loopback.");
  app.footer(footer);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return fmt::format("nsctl_race: {}\n", error.what());
  });
  app.add_option("--workloads", options.workloads, "Default: all but the longest")
      ->delimiter(',')
      ->check(CLI::IsMember(names).description(""));
  app.add_option("--contenders", options.contenders, "Default: each workload's own")
      ->delimiter(',')
      ->check(CLI::IsMember(kinds));
  app.add_option("--repeats", options.repeats, "Runs wanted of each; saved runs count")
      ->check(CLI::Range(1, 100))
      ->capture_default_str();
  app.add_option("--scale", options.scale, "Multiplies every workload's size")
      ->check(CLI::Range(0.001, 10.0))
      ->capture_default_str();
  app.add_option("--etcd-latency", options.etcd_latency_ms,
                 "Milliseconds that etcd's replies are late")
      ->check(CLI::Range(0, 100))
      ->capture_default_str();
  app.add_option("--out", options.out, "Folder for results.json, results.md and charts")
      ->capture_default_str();
  app.add_option("--nsctl", options.nsctl, "The program to race; default: the one beside this");
  app.add_option("--nsctl-program", options.other_programs,
                 "Another nsctl, with its defaults, to race wherever `nsctl` does; may be repeated")
      ->check(CLI::ExistingFile);
  app.add_option("--nsctl-flag", options.nsctl_flags, "Passed to `nsctl run`; may be repeated");
  app.add_flag("--declare-alone", options.declare_alone,
               "Tell nsctl where no stock controller runs, which shortens the set-up");
  CLI::Option* prepared = app.add_option(
      "--prepared", options.prepared, "Folder that keeps the filled clusters for later commands");
  app.add_flag("--prepare-only", options.prepare_only, "Only fill the clusters")->needs(prepared);
  app.add_flag("--redo", options.redo,
               "Replace the saved runs of the chosen workloads and contenders");
  app.add_flag("--report-only", options.report_only,
               "Only redraw tables and charts from results.json");
  CLI11_PARSE(app, argc, argv);
  return RunRaces(options);
}

}  // namespace
}  // namespace nsctl::bench

int main(int argc, char** argv) {
  try {
    return nsctl::bench::RaceMain(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "nsctl_race: " << error.what() << '\n';
    return 1;
  }
}
