// Simulated runs. Their Time column is virtual; CPU is what the run itself took, fake included.
#include <benchmark/benchmark.h>

#include <exception>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "fmt/format.h"
#include "simulated/scenarios.h"

namespace nsctl::bench {
namespace {

using Counters = benchmark::UserCounters;

// `simulate` fills the counters and returns the virtual seconds.
void AddSimulation(const std::string& name, const std::function<double(Counters&)>& simulate) {
  const auto run = [simulate](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(simulate(state.counters));
  };
  benchmark::RegisterBenchmark(name.c_str(), run)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kSecond);
}

void AddSummary(Counters& counters, const std::string& name, const Summary& summary) {
  counters[name + "_min"] = summary.min;
  counters[name + "_mean"] = summary.mean;
  counters[name + "_p50"] = summary.median;
  counters[name + "_p99"] = summary.p99;
  counters[name + "_max"] = summary.max;
}

void AddBatch(const std::string& name, const Entrant& entrant, const Batch& batch) {
  AddSimulation(name, [=](Counters& counters) {
    const Measured measured = SimulateBatch(entrant, batch);
    counters["requests_per_ns"] = measured.requests_per_namespace;
    counters["gone_p99"] = measured.lifetime.p99;
    counters["own_cpu"] = measured.controller_seconds;
    return measured.seconds;
  });
}

void AddE2eRun(const std::string& name, const Entrant& entrant, const E2eRun& run) {
  AddSimulation(name, [=](Counters& counters) {
    const E2eRunMeasured measured = SimulateE2eRun(entrant, run);
    AddSummary(counters, "lag", measured.all.lag);
    AddSummary(counters, "work", measured.all.work);
    counters["pod_and_claim"] = measured.pod_and_claim_seconds;
    counters["requests_per_ns"] = measured.all.requests_per_namespace;
    return measured.all.seconds;
  });
}

void AddStuck(const std::string& name, const Entrant& entrant, bool may_watch) {
  AddSimulation(name, [=](Counters& counters) {
    const StuckMeasured measured = SimulateStuck(entrant, 50, may_watch);
    counters["requests_per_minute"] = measured.requests_per_minute;
    return measured.release_seconds;
  });
}

void AddAblation() {
  const std::vector<std::pair<std::string, Entrant>> entrants = {
      {"stock", StockConfig()},
      {"reuse_discovery", StockConfig().ReuseDiscovery()},
      {"more_workers", StockConfig().AddWorkers()},
      {"parallel_deletes", StockConfig().DeleteInParallel()},
      {"longer_backoff", StockConfig().BackOffFurther()},
      {"all_four", StockConfig().ReuseDiscovery().AddWorkers().DeleteInParallel().BackOffFurther()},
      {"nsctl_without_census", ControllerConfig{.sweep = {.census = false}}},
      {"nsctl", ControllerConfig()},
  };
  for (const auto& [name, entrant] : entrants) AddE2eRun("Report/" + name, entrant, {});
  for (const auto& [name, entrant] : entrants) AddBatch("Burst/" + name, entrant, {});
  for (const int rate : {140, 155, 163, 170}) {
    AddE2eRun(fmt::format("Fit/per_minute:{}", rate), StockConfig(),
              {.namespaces_per_minute = static_cast<double>(rate)});
  }
  AddStuck("Stuck/stock", StockConfig(), /*may_watch=*/true);
  AddStuck("Stuck/nsctl", ControllerConfig(), /*may_watch=*/true);
}

// The small runs stand on both sides of the large one, so that a drift in the machine's speed
// cancels.
void AddGrowth(int count) {
  AddSimulation(fmt::format("Growth/namespaces:{}", count), [count](Counters& counters) {
    constexpr int kSmallRunsEachSide = 3;
    const auto cpu = [](int namespaces, int runs) {
      double seconds = 0;
      for (int run = 0; run < runs; ++run) {
        seconds += SimulateBatch(ControllerConfig(), {.namespaces = namespaces}).controller_seconds;
      }
      return seconds / runs;
    };
    const double before = cpu(count / 10, kSmallRunsEachSide);
    const double large = cpu(count, 1);
    const double after = cpu(count / 10, kSmallRunsEachSide);
    counters["cpu_over_a_tenth"] = 2 * large / (before + after);
    return 0;
  });
}

void AddScale() {
  AddGrowth(10000);
  AddGrowth(100000);
  for (const int count : {1000, 10000, 100000}) {
    AddBatch(fmt::format("Scale/namespaces:{}", count), ControllerConfig(), {.namespaces = count});
    AddSimulation(fmt::format("Queue/namespaces:{}", count), [count](Counters& counters) {
      counters["heap_mib"] = static_cast<double>(WeighQueue(count)) / (1 << 20);
      return 0;
    });
    AddSimulation(fmt::format("Heap/namespaces:{}", count), [count](Counters& counters) {
      counters["heap_mib"] = static_cast<double>(WeighSweep(count)) / (1 << 20);
      return 0;
    });
  }
  for (const int crds : {0, 200, 2000}) {
    const Batch batch{.namespaces = 100, .unused_crds = crds};
    AddBatch(fmt::format("Crds/nsctl/crds:{}", crds), ControllerConfig(), batch);
    AddBatch(fmt::format("Crds/tuned/crds:{}", crds), StockConfig().AddWorkers(), batch);
  }
  for (const int minutes : {5, 15, 60}) {
    AddSimulation(fmt::format("Soak/minutes:{}", minutes), [minutes](Counters& counters) {
      const E2eRunMeasured measured =
          SimulateE2eRun(ControllerConfig(), {.length = std::chrono::minutes(minutes)});
      counters["heap_kib"] = static_cast<double>(measured.heap_bytes) / 1024;
      return measured.all.seconds;
    });
  }
}

void AddSweeps() {
  const auto sweep = [](const char* setting, int value, const ControllerConfig& config,
                        const Batch& batch = {}) {
    AddBatch(fmt::format("Sweep/{}:{}", setting, value), config, batch);
  };
  for (const int workers : {1, 2, 4, 16, 255}) sweep("workers", workers, {.workers = workers});
  for (const int qps : {50, 200, 500, 1000, 5000}) {
    sweep("qps", qps, {.client = {.qps = static_cast<double>(qps), .burst = 2 * qps}});
  }
  for (const int bound : {2, 4, 8, 16, 255})
    sweep("max_in_flight", bound, {.client = {.max_in_flight = bound}});
  for (const int bound : {1, 2, 4, 8, 16})
    sweep("parallel_deletes", bound, {.parallel_deletes = bound},
          {.namespaces = 1, .extra_secrets_each = 5000});
  for (const int linger : {0, 150, 300, 600, 1200}) {
    sweep("linger_ms", linger, {.sweep = {.linger = std::chrono::milliseconds(linger)}},
          {.namespaces = 400, .per_second = 10});
  }
  // The cap sets the cost of rechecks only where no watch covers the blocker.
  for (const int cap : {10, 60, 300, 900}) {
    AddStuck(fmt::format("Sweep/backoff_max_s:{}", cap),
             ControllerConfig{.backoff = {.max = std::chrono::seconds(cap)}}, /*may_watch=*/false);
  }
}

}  // namespace
}  // namespace nsctl::bench

int main(int argc, char** argv) {
  nsctl::bench::AddAblation();
  nsctl::bench::AddScale();
  nsctl::bench::AddSweeps();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  try {
    return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "nsctl_bench: {}\n", error.what());
    return 1;
  }
}
