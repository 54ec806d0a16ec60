// `nsctl bench`: races nsctl against the stock controller, simulated or on a live cluster.
#include <fmt/format.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <optional>
#include <system_error>
#include <tuple>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "commands.h"
#include "nsctl/bench.h"
#include "output.h"
#include "stop_signal.h"

namespace nsctl::cli {
namespace {

// "10%" or "0.1". A bare 10 is refused, since as a fraction it would let anything pass.
std::optional<double> ParseTolerance(absl::string_view text) {
  const bool is_percent = absl::ConsumeSuffix(&text, "%");
  double value = 0;
  if (!absl::SimpleAtod(text, &value) || (!is_percent && value >= 1)) return std::nullopt;
  return is_percent ? value / 100 : value;
}

void PrintLines(const std::string& text) {
  for (const absl::string_view line : absl::StrSplit(absl::StripSuffix(text, "\n"), '\n'))
    PrintLine(std::string(line));
}

absl::StatusOr<bench::LoadBound> BoundOf(const SettingFlags& flags) {
  const absl::StatusOr<Settings> settings = LoadSettings({}, flags);
  if (!settings.ok()) return settings.status();
  const ClientConfig& client = settings->controller.client;
  bench::LoadBound bound;
  if (flags.contains("client.qps")) bound.qps = client.qps;
  if (flags.contains("client.burst")) bound.burst = client.burst;
  if (flags.contains("client.max_in_flight")) bound.max_in_flight = client.max_in_flight;
  return bound;
}

class BenchCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {
        .name = "bench",
        .summary = "Time the deletion of namespaces like yours, against the stock controller",
        .options = {{.names = "--shape",
                     .help = "Manifests of what a namespace has: a file, a folder, or - for "
                             "standard input; may be repeated",
                     .target = &shapes_,
                     .takes_files = true},
                    {"--namespaces", "How many each contender deletes", &options_.namespaces},
                    {"--rate", "Deletions a second; 0 is all at once", &options_.rate},
                    {"--contenders", "Any of nsctl, stock and, simulated, unfenced and alone",
                     &options_.contenders},
                    {"--tune",
                     "Print the best config that costs no safety, within any --qps, --burst and "
                     "--max-in-flight given",
                     &tune_},
                    {"--baseline", "Exit 3 if nsctl regressed from this saved -o json", &baseline_},
                    {"--tolerance", "How much worse than the baseline passes", &tolerance_},
                    {"--chart", "Write the chart to this file too, as SVG", &chart_},
                    {"--calibration", "Simulate the cluster of this saved --live -o json",
                     &calibration_},
                    {"--pod-stop",
                     "Simulated: how long a pod takes to stop; by default a fifteenth of its grace "
                     "period, and at least 2s",
                     &pod_stop_},
                    {"--finalizer-delay",
                     "Simulated: how long a finalizer keeps its object; by default 1s",
                     &finalizer_delay_},
                    {"--etcd-latency", "Simulated: the wait for each reply of etcd; by default 5ms",
                     &etcd_latency_},
                    {"--live", "Use the kubeconfig's cluster, and not a simulation", &live_},
                    {"-y,--yes", "With --live: do create and delete namespaces there", &yes_},
                    {"--timeout", "With --live: give up when none has gone for so long",
                     &options_.timeout}},
        .settings = kForRun,
        .ignored_settings = {"leader_election.", "namespace_selector", "protected_namespaces",
                             "metrics.", "log.format", "observe", "slow_deletion"},
        .compares_configs = true};
  }

  // They bound the search, and the gain is over the file as it stands.
  void TakeSettingFlags(SettingFlags& flags) override {
    if (!tune_) return;
    for (const char* key : {"client.qps", "client.burst", "client.max_in_flight"})
      bound_flags_.insert(flags.extract(key));
  }

  bool NeedsCluster() const override { return live_ && !tune_; }

  ExitCode Run(const Invocation& invocation) override {
    if (const absl::Status taken = TakeOptions(invocation); !taken.ok()) return FailOn(taken);
    if (tune_) return Tune(invocation);
    if (live_ && !yes_) {
      return Fail(fmt::format("--live creates and deletes namespaces on {}; add --yes to go ahead",
                              invocation.cluster.server),
                  ExitCode::kUsage);
    }
    const absl::StatusOr<bench::Result> result =
        live_ ? RunLive(invocation.cluster) : bench::Simulate(options_);
    if (result.ok()) return Report(*result, invocation);
    if (absl::IsCancelled(result.status())) {
      PrintNote("interrupted; its namespaces are gone");
      std::raise(ReceivedStopSignal());
    }
    return FailOn(result.status());
  }

 private:
  absl::Status TakeOptions(const Invocation& invocation) {
    const std::optional<double> tolerance = ParseTolerance(tolerance_);
    if (!tolerance) return absl::InvalidArgumentError("--tolerance must be written as 10% or 0.1");
    options_.tolerance = *tolerance;
    for (const auto& [flag, given, time] :
         {std::tuple("--pod-stop", pod_stop_, &options_.pod_stop),
          std::tuple("--finalizer-delay", finalizer_delay_, &options_.finalizer_delay),
          std::tuple("--etcd-latency", etcd_latency_, &options_.etcd_latency)}) {
      if (given.empty()) continue;
      if (const absl::Status status = Assign(&time->emplace(), given); !status.ok())
        return absl::InvalidArgumentError(
            fmt::format("{}: {}", flag, std::string(status.message())));
    }
    for (const std::string& shape : shapes_)
      options_.more_shapes.emplace_back(shape == "-" ? "/dev/stdin" : shape);
    options_.baseline = baseline_;
    options_.calibration = calibration_;
    options_.controller = invocation.settings.controller;
    if (!invocation.further_configs.empty())
      options_.configs.push_back({invocation.config_file.string(), options_.controller});
    for (const auto& [file, settings] : invocation.further_configs)
      options_.configs.push_back({file.string(), settings.controller});
    if (invocation.settings.log_level != LogLevel::kError) options_.on_note = PrintNote;
    return absl::OkStatus();
  }

  ExitCode Tune(const Invocation& invocation) const {
    if (live_ || !chart_.empty()) {
      return Fail(
          "--tune only simulates, and draws no chart; give it a live result as --calibration",
          ExitCode::kUsage);
    }
    const absl::StatusOr<bench::LoadBound> bound = BoundOf(bound_flags_);
    if (!bound.ok()) return FailOn(bound.status());
    const absl::StatusOr<bench::Advice> advice = bench::Tune(options_, *bound);
    if (!advice.ok()) return FailOn(advice.status());
    if (invocation.json) {
      PrintJson(boost::json::parse(bench::ToJson(*advice, invocation.settings)));
    } else {
      PrintLines(bench::ToText(*advice, invocation.settings));
    }
    return ExitCode::kSuccess;
  }

  absl::StatusOr<bench::Result> RunLive(const ClusterConfig& cluster) {
    CatchStopSignals();
    // The clean-up goes on when the reader of the notes has gone.
    std::signal(SIGPIPE, SIG_IGN);
    options_.interrupted = [] { return ReceivedStopSignal() != 0; };
    return bench::RunLive(cluster, options_);
  }

  ExitCode Report(const bench::Result& result, const Invocation& invocation) const {
    if (invocation.json) {
      PrintJson(boost::json::parse(bench::ToJson(result)));
      for (const bench::Result::Run& run : result.runs) {
        if (!run.note.empty()) PrintNote(run.contender + ": " + run.note);
      }
      for (const std::string& finding : result.findings) PrintNote(finding);
    } else {
      PrintLines(bench::ToText(result));
    }
    if (!chart_.empty() && !(std::ofstream(chart_) << bench::ToSvg(result) << std::flush)) {
      return Fail(
          fmt::format("cannot write {}: {}", chart_, std::generic_category().message(errno)));
    }
    return result.findings.empty() ? ExitCode::kSuccess : ExitCode::kFindings;
  }

  bench::Options options_;
  SettingFlags bound_flags_;
  std::vector<std::string> shapes_;
  std::string baseline_;
  std::string tolerance_ = fmt::format("{:g}%", options_.tolerance * 100);
  std::string chart_;
  std::string calibration_;
  std::string pod_stop_;
  std::string finalizer_delay_;
  std::string etcd_latency_;
  bool tune_ = false;
  bool live_ = false;
  bool yes_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeBenchCommand() { return std::make_unique<BenchCommand>(); }

}  // namespace nsctl::cli
