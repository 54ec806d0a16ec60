// Simulated runs. Their Time column is virtual; CPU is what the run itself took, fake included.
#include <benchmark/benchmark.h>

#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "benchmarks/scenarios.h"
#include "fmt/format.h"

namespace nsctl::bench {
namespace {

constexpr Duration kEtcdLatency = std::chrono::milliseconds(5);

template <typename Simulate, typename... Arguments>
void Add(const std::string& name, Simulate simulate, Arguments... arguments) {
  const auto run = [=](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) {
      const Figures figures = simulate(arguments...);
      state.counters.insert(figures.begin(), figures.end());
      state.SetIterationTime(figures.contains("seconds") ? figures.at("seconds") : 0);
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), run)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kSecond);
}

void AddAblation() {
  const std::vector<std::pair<std::string, Simulated>> contenders = {
      {"stock", StockConfig()},
      {"reuse_discovery", StockConfig().ReuseDiscovery()},
      {"more_workers", StockConfig().AddWorkers()},
      {"parallel_deletes", StockConfig().DeleteInParallel()},
      {"longer_backoff", StockConfig().BackOffFurther()},
      {"all_four", StockConfig().ReuseDiscovery().AddWorkers().DeleteInParallel().BackOffFurther()},
      {"nsctl_without_census", ControllerConfig{.sweep = {.census = false}}},
      {"nsctl", ControllerConfig()},
  };
  for (const auto& [name, contender] : contenders) {
    Add("Report/" + name, SimulateE2eRun, contender, E2eRun());
    Add("Burst/" + name, SimulateBatch, contender, Batch());
  }
  for (const double rate : {140, 155, 163, 170}) {
    Add(fmt::format("Fit/per_minute:{:g}", rate), SimulateE2eRun, StockConfig(),
        E2eRun{.namespaces_per_minute = rate});
  }
  Add("Stuck/stock", SimulateStuck, StockConfig(), 50, /*may_watch=*/true);
  Add("Stuck/nsctl", SimulateStuck, ControllerConfig(), 50, /*may_watch=*/true);
}

void AddScale() {
  for (const int count : {1000, 10000, 50000, 100000}) {
    Add(fmt::format("Scale/namespaces:{}", count), SimulateBatch, ControllerConfig(),
        Batch{.namespaces = count});
    Add(fmt::format("Queue/namespaces:{}", count), WeighBurst, count, /*in_hold=*/true);
    Add(fmt::format("Heap/namespaces:{}", count), WeighBurst, count, /*in_hold=*/false);
  }
  for (const int cores : {1, 2, 8, 32, 64}) {
    Add(fmt::format("Cores/cores:{}", cores), SimulateBatch, ControllerConfig(),
        Batch{.namespaces = 10000, .cost = ControlPlaneCost(cores, kEtcdLatency)});
  }
  for (const int late : {0, 5, 20}) {
    const Batch batch{.cost = ControlPlaneCost(2, std::chrono::milliseconds(late))};
    Add(fmt::format("Etcd/stock/late_ms:{}", late), SimulateBatch, StockConfig(), batch);
    Add(fmt::format("Etcd/nsctl/late_ms:{}", late), SimulateBatch, ControllerConfig(), batch);
  }
  for (const int crds : {0, 200, 2000}) {
    const Batch batch{.namespaces = 100, .unused_crds = crds};
    Add(fmt::format("Crds/nsctl/crds:{}", crds), SimulateBatch, ControllerConfig(), batch);
    Add(fmt::format("Crds/tuned/crds:{}", crds), SimulateBatch, StockConfig().AddWorkers(), batch);
  }
  for (const int minutes : {5, 15, 60}) {
    Add(fmt::format("Soak/minutes:{}", minutes), SimulateE2eRun, ControllerConfig(),
        E2eRun{.length = std::chrono::minutes(minutes)});
  }
}

void AddSweeps() {
  const auto sweep = [](const char* setting, int value, const ControllerConfig& config,
                        Batch batch = {}) {
    batch.cost.etcd_latency = kEtcdLatency;
    Add(fmt::format("Sweep/{}:{}", setting, value), SimulateBatch, config, batch);
  };
  for (const int workers : {1, 4, 16, 800}) sweep("workers", workers, {.workers = workers});
  for (const int qps : {50, 200, 1000, 50000}) {
    sweep("qps", qps, {.client = {.qps = static_cast<double>(qps), .burst = 2 * qps}});
  }
  for (const int bound : {4, 8, 16, 32, 800})
    sweep("max_in_flight", bound, {.client = {.max_in_flight = bound}});
  for (const int bound : {1, 8, 800})
    sweep("parallel_deletes", bound, {.parallel_deletes = bound},
          {.namespaces = 1, .extra_secrets_each = 5000});
  for (const int linger : {0, 150, 300, 600, 1200}) {
    sweep("linger_ms", linger, {.sweep = {.linger = std::chrono::milliseconds(linger)}},
          {.namespaces = 400, .per_second = 10});
  }
  // The cap sets the cost of rechecks only where no watch covers the blocker.
  for (const int cap : {10, 60, 300, 900}) {
    Add(fmt::format("Sweep/backoff_max_s:{}", cap), SimulateStuck,
        ControllerConfig{.backoff = {.max = std::chrono::seconds(cap)}}, 50, /*may_watch=*/false);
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
