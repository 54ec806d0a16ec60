// Deletes e2e namespaces on the embedded fake apiserver, over TLS on loopback.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "common/statistics.h"
#include "fmt/format.h"
#include "nsctl/controller.h"
#include "nsctl/fake/http_server.h"
#include "nsctl/text.h"

namespace nsctl::bench {
namespace {

using namespace std::chrono_literals;

template <typename T>
T ValueOrThrow(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(std::string(result.status().message()));
  return *std::move(result);
}

class DemoTally final : public Observer {
 public:
  struct Totals {
    std::vector<double> lags;
    std::vector<double> durations;
    TimePoint last_finished_at;
    absl::Status failure;
  };

  void OnFinished(const Finished& event) override {
    if (event.outcome == Outcome::kAbandoned) return;
    const std::lock_guard lock(mutex_);
    totals_.lags.push_back(Seconds(event.lag));
    totals_.durations.push_back(Seconds(event.duration));
    totals_.last_finished_at = std::chrono::steady_clock::now();
  }
  void OnWarning(const std::string& message) override {
    fmt::print(stderr, "warning: {}\n", message);
  }
  void OnStopped(const absl::Status& status) override {
    const std::lock_guard lock(mutex_);
    totals_.failure = status;
  }

  Totals totals() const {
    const std::lock_guard lock(mutex_);
    return totals_;
  }

 private:
  mutable std::mutex mutex_;
  Totals totals_;
};

// A bar on a terminal, and otherwise a line for each tenth.
DemoTally::Totals ShowProgress(const DemoTally& tally, std::size_t count, TimePoint start,
                               Duration hold) {
  constexpr std::size_t kBarWidth = 40;
  const bool terminal = isatty(STDOUT_FILENO) != 0;
  std::size_t tenths_shown = 0;
  while (true) {
    DemoTally::Totals totals = tally.totals();
    if (!totals.failure.ok()) throw std::runtime_error(totals.failure.ToString());
    const TimePoint now = std::chrono::steady_clock::now();
    const std::size_t done = totals.lags.size();
    const std::string line =
        fmt::format("{} of {} gone after {:.1f} s", done, count, Seconds(now - start));
    if (terminal) {
      fmt::print("\r[{:<{}}] {}{}\x1b[K{}", std::string(done * kBarWidth / count, '#'), kBarWidth,
                 line, now < start + hold ? " (safety hold)" : "", done == count ? "\n" : "");
    } else if (done * 10 / count > tenths_shown) {
      tenths_shown = done * 10 / count;
      fmt::print("{}\n", line);
    }
    std::fflush(stdout);
    if (done == count) return totals;
    if (now > std::max(start + hold, totals.last_finished_at) + 5min)
      throw std::runtime_error("stalled at " + line);
    std::this_thread::sleep_for(100ms);
  }
}

void PrintPercentiles(const char* label, const std::vector<double>& seconds) {
  const Summary summary = Summarize(seconds);
  fmt::print("{:<24}p50 {:.2f} s, p99 {:.2f} s, max {:.2f} s\n", label, summary.median, summary.p99,
             summary.max);
}

int RunDemo(int count, Duration hold) {
  const auto server = ValueOrThrow(fake::HttpServer::Start());
  const auto for_each_namespace = [&](absl::Status (fake::ApiServer::*action)(std::string_view)) {
    absl::Status status;
    server->With([&](fake::ApiServer& api) {
      for (int i = 0; i < count; ++i) status.Update((api.*action)(fmt::format("e2e-{}", i)));
    });
    if (!status.ok()) throw std::runtime_error(status.ToString());
  };
  for_each_namespace(&fake::ApiServer::CreateE2eNamespace);
  server->With([&](fake::ApiServer& api) {
    fmt::print("Deleting {} namespaces with {} objects on a fake apiserver at {}\n", count,
               api.CountObjects(), server->cluster().server);
  });

  DemoTally tally;
  // The fake has no other namespace controller to guard against.
  const auto controller = ValueOrThrow(
      Controller::Start(server->cluster(), {.hold = hold, .guard_reused_names = false}, &tally));
  const TimePoint start = std::chrono::steady_clock::now();
  for_each_namespace(&fake::ApiServer::DeleteNamespace);
  const DemoTally::Totals totals = ShowProgress(tally, count, start, hold);

  std::int64_t requests = 0;
  std::int64_t leaked = 0;
  std::int64_t remaining = 0;
  server->With([&](fake::ApiServer& api) {
    requests = api.CountRequests();
    leaked = api.CountLeakedObjects();
    remaining = api.CountTerminatingNamespaces();
  });
  const Duration elapsed = totals.last_finished_at - start;
  fmt::print("\n{:<24}{:.2f} s, with a hold of {}\n", "time", Seconds(elapsed),
             text::FormatDuration(hold));
  fmt::print("{:<24}{:.0f} namespaces a second after the hold, under a limit of {:.0f} QPS\n",
             "rate", count / Seconds(elapsed - hold), ClientConfig().qps);
  PrintPercentiles("lag to first work", totals.lags);
  PrintPercentiles("first work to gone", totals.durations);
  fmt::print("{:<24}{}, or {:.1f} a namespace\n", "requests", requests,
             static_cast<double>(requests) / count);
  fmt::print("{:<24}{}\n{:<24}{}\n", "namespaces left", remaining, "leaked objects", leaked);
  fmt::print("\nThe apiserver was simulated. docs/performance.md has figures from a real one.\n");
  return leaked == 0 && remaining == 0 ? 0 : 1;
}

}  // namespace
}  // namespace nsctl::bench

int main(int argc, char** argv) {
  int count = 1000;
  std::string hold = nsctl::text::FormatDuration(nsctl::ControllerConfig().hold);
  CLI::App app("Deletes e2e namespaces on an embedded fake apiserver.");
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return fmt::format("nsctl_demo: {}\n", error.what());
  });
  app.add_option("--namespaces", count, "How many")
      ->check(CLI::Range(1, 100000))
      ->capture_default_str();
  app.add_option("--hold", hold, "Wait before trusting reads of a deleted namespace")
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);
  try {
    return nsctl::bench::RunDemo(count,
                                 nsctl::bench::ValueOrThrow(nsctl::text::ParseDuration(hold)));
  } catch (const std::exception& error) {
    fmt::print(stderr, "nsctl_demo: {}\n", error.what());
    return 1;
  }
}
