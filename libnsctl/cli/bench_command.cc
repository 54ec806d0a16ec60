// `nsctl bench`: races nsctl against the stock controller, simulated or on a live cluster.
#include <fmt/format.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <optional>
#include <system_error>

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

// Boost may be a bit off in reading a decimal, which would then print with 17 digits.
void RestoreDecimals(boost::json::value& value) {
  if (double* number = value.if_double()) *number = std::stod(fmt::format("{:.15g}", *number));
  if (boost::json::array* array = value.if_array()) std::ranges::for_each(*array, RestoreDecimals);
  if (!value.is_object()) return;
  for (auto& field : value.get_object()) RestoreDecimals(field.value());
}

class BenchCommand final : public Command {
 public:
  CommandSpec Describe() override {
    const auto file = [](const char* name, const char* help, std::string* target) {
      return Option{.names = name, .help = help, .target = target};
    };
    return {.name = "bench",
            .summary = "Time the deletion of namespaces like yours, against the stock controller",
            .options = {file("--shape", "Manifests of what a namespace holds; - is standard input",
                             &shape_),
                        {"--namespaces", "How many each contender deletes", &options_.namespaces},
                        {"--rate", "Deletions a second; 0 is all at once", &options_.rate},
                        {"--contenders", "nsctl, stock or both", &options_.contenders},
                        file("--baseline", "Exit 3 on a regression from this saved -o json",
                             &baseline_),
                        {"--tolerance", "How much worse than the baseline passes", &tolerance_},
                        file("--chart", "Write the chart to this file too, as SVG", &chart_),
                        {"--live", "Use the kubeconfig's cluster, and not a simulation", &live_},
                        {"-y,--yes", "With --live: do create and delete namespaces there", &yes_},
                        {"--timeout", "With --live: give up when none has gone for so long",
                         &options_.timeout}},
            .settings = kForRun};
  }

  bool NeedsCluster() const override { return live_; }

  ExitCode Run(const Invocation& invocation) override {
    const std::optional<double> tolerance = ParseTolerance(tolerance_);
    if (!tolerance) return Fail("--tolerance must be written as 10% or 0.1", ExitCode::kUsage);
    if (live_ && !yes_) {
      return Fail(fmt::format("--live creates and deletes namespaces on {}; add --yes to go ahead",
                              invocation.cluster.server),
                  ExitCode::kUsage);
    }
    options_.shape = shape_ == "-" ? "/dev/stdin" : shape_;
    options_.baseline = baseline_;
    options_.tolerance = *tolerance;
    options_.controller = invocation.settings.controller;
    if (invocation.settings.log_level != LogLevel::kError) options_.on_note = PrintNote;

    const absl::StatusOr<bench::Result> result =
        live_ ? RunLive(invocation.cluster) : bench::Simulate(options_);
    if (result.ok()) return Report(*result, invocation.json);
    if (absl::IsCancelled(result.status())) {
      PrintNote("interrupted; its namespaces are gone");
      std::raise(ReceivedStopSignal());
    }
    return Fail(result.status(),
                absl::IsInvalidArgument(result.status()) ? ExitCode::kUsage : ExitCode::kFailure);
  }

 private:
  absl::StatusOr<bench::Result> RunLive(const ClusterConfig& cluster) {
    CatchStopSignals();
    // The clean-up goes on when the reader of the notes has gone.
    std::signal(SIGPIPE, SIG_IGN);
    options_.interrupted = [] { return ReceivedStopSignal() != 0; };
    return bench::RunLive(cluster, options_);
  }

  ExitCode Report(const bench::Result& result, bool json) const {
    if (json) {
      boost::json::value document = boost::json::parse(bench::ToJson(result));
      RestoreDecimals(document);
      PrintJson(document);
      for (const bench::Result::Run& run : result.runs) {
        if (!run.note.empty()) PrintNote(run.contender + ": " + run.note);
      }
      for (const std::string& finding : result.findings) PrintNote(finding);
    } else {
      const std::string text = bench::ToText(result);
      for (const absl::string_view line : absl::StrSplit(absl::StripSuffix(text, "\n"), '\n'))
        PrintLine(std::string(line));
    }
    if (!chart_.empty() && !(std::ofstream(chart_) << bench::ToSvg(result) << std::flush)) {
      return Fail(
          fmt::format("cannot write {}: {}", chart_, std::generic_category().message(errno)));
    }
    return result.findings.empty() ? ExitCode::kSuccess : ExitCode::kFindings;
  }

  bench::Options options_;
  std::string shape_;
  std::string baseline_;
  std::string tolerance_ = fmt::format("{:g}%", options_.tolerance * 100);
  std::string chart_;
  bool live_ = false;
  bool yes_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeBenchCommand() { return std::make_unique<BenchCommand>(); }

}  // namespace nsctl::cli
