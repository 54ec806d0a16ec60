#include "benchmarks/scenarios.h"

#include <malloc.h>

#include <cmath>
#include <random>
#include <stdexcept>

#include "common/errors.h"
#include "common/statistics.h"
#include "fmt/format.h"
#include "result/figures.h"

namespace nsctl::bench {
namespace {

using namespace std::chrono_literals;

// What the allocator has handed out and not got back.
double HeapMib() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd) / (1 << 20);
}

// Destroys the contender, and returns the heap that this freed.
double StopAndWeighMib(Simulation& simulation) {
  const double before = HeapMib();
  simulation.Stop();
  return before - HeapMib();
}

std::vector<std::string> CreateE2eNamespaces(fake::ApiServer& server, int count) {
  std::vector<std::string> names;
  for (int i = 0; i < count; ++i)
    Must(server.CreateE2eNamespace(names.emplace_back(fmt::format("e2e-{}", i))));
  return names;
}

void Await(Simulation& simulation, const char* what, const std::function<bool()>& done) {
  if (!simulation.client().RunUntil(done, 48h))
    throw std::runtime_error(fmt::format("waited in vain for {}", what));
}

Figures FinishAndAudit(Simulation& simulation) {
  Result::Run run = simulation.Finish();
  run.contender = "the contender";
  std::vector<std::string> findings;
  AddFindings(run, findings);
  for (const fake::Violation& violation : simulation.server().violations())
    findings.push_back(violation.message);
  if (!findings.empty()) throw std::runtime_error(findings.front());
  return run.figures;
}

struct FirstPasses final : Observer {
  void OnPassStarted(const PassStarted& event) override {
    started_at.emplace(event.ns.name, client->Now());
  }

  const Client* client = nullptr;
  std::map<std::string, TimePoint> started_at;
};

void AddSummary(const std::string& name, const std::vector<double>& seconds, Figures& figures) {
  const Summary summary = Summarize(seconds);
  figures[name + "_mean_seconds"] = summary.mean;
  figures[name + "_p50_seconds"] = summary.median;
  figures[name + "_max_seconds"] = summary.max;
}

void Hold(fake::ApiServer& server, const std::string& ns) {
  Must(server.Create("configmaps", ns, "held",
                     R"({"metadata": {"finalizers": ["example.com/hold"]}})"));
}

void Release(fake::ApiServer& server, const std::string& ns) {
  Must(server.Patch("configmaps", ns, "held", R"({"metadata": {"finalizers": null}})"));
}

// Written out, because std::exponential_distribution differs between standard libraries.
Duration NextArrivalGap(std::mt19937& random, double per_minute) {
  const double uniform = (static_cast<double>(random()) + 1) / 0x1p32;
  return std::chrono::round<std::chrono::milliseconds>(
      FromSeconds(-std::log(uniform) * 60 / per_minute));
}

}  // namespace

fake::CostConfig ControlPlaneCost(int cores, Duration etcd_latency) {
  fake::CostConfig cost = fake::TwoCoreLoopbackCost();
  cost.cores = cores;
  cost.etcd_latency = etcd_latency;
  return cost;
}

Figures SimulateBatch(const Simulated& contender, const Batch& batch) {
  Simulation simulation({.cost = batch.cost});
  simulation.Enter(contender);
  for (int i = 0; i < batch.unused_crds; ++i) {
    Must(simulation.server().InstallCrd({.group = fmt::format("group{}.example.com", i / 10),
                                         .plural = fmt::format("kind{}s", i),
                                         .kind = fmt::format("Kind{}", i)}));
  }
  const std::vector<std::string> names = CreateE2eNamespaces(simulation.server(), batch.namespaces);
  for (const std::string& ns : names) {
    for (int i = 0; i < batch.extra_secrets_each; ++i)
      Must(simulation.server().Create("secrets", ns, fmt::format("extra-{}", i)));
  }
  simulation.Delete(names, batch.per_second);
  const Duration hold = ControllerConfig().hold;
  if (batch.per_second > 0) return FinishAndAudit(simulation);
  Duration used_in_hold{};
  simulation.client().operations().After(
      hold, [&] { used_in_hold = simulation.server().ProcessorTime(); });
  Figures figures = FinishAndAudit(simulation);
  figures["busy_after_hold"] = Seconds(simulation.server().ProcessorTime() - used_in_hold) /
                               batch.cost.cores / (figures.at("seconds") - Seconds(hold));
  return figures;
}

Figures SimulateE2eRun(const Simulated& contender, const E2eRun& run) {
  constexpr Duration kTestLength = 30s;
  FirstPasses first_passes;
  Simulation simulation({.aggregated_discovery = false, .cost = fake::OneCoreMasterCost()});
  Client& client = simulation.client();
  first_passes.client = &client;
  simulation.Enter(contender, &first_passes);
  fake::ApiServer& server = simulation.server();
  Operations& script = client.operations();
  std::size_t count = 0;
  const auto add_test = [&](Duration start, std::function<void(const std::string&)> set_up) {
    script.After(start, [&, ns = fmt::format("e2e-{}", count++), set_up = std::move(set_up)] {
      Must(server.CreateE2eNamespace(ns));
      if (set_up) set_up(ns);
      script.After(kTestLength, [&, ns] { simulation.arena().StartDeleting(ns); });
    });
  };

  std::mt19937 random(86417);
  for (Duration at{}; at < run.length; at += NextArrivalGap(random, run.namespaces_per_minute))
    add_test(at, nullptr);
  for (Duration at{}; at < run.length; at += 100s) {
    add_test(at, [&](const std::string& ns) {
      Hold(server, ns);
      script.After(kTestLength + 20min, [&, ns] { Release(server, ns); });
    });
  }
  std::string claim_ns;
  add_test(run.length / 2, [&](const std::string& ns) {
    claim_ns = ns;
    Must(server.Create("persistentvolumeclaims", ns, "data"));
    Must(server.Create("pods", ns, "database", R"({"spec": {"nodeName": "node-1",
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}})"));
  });

  client.Pause(run.length / 2 + kTestLength);
  const TimePoint deleted_at = client.Now();
  Await(simulation, "the claim to go",
        [&] { return server.CountObjects("persistentvolumeclaims", claim_ns) == 0; });
  const Duration claim_took = client.Now() - deleted_at;
  Await(simulation, "every namespace to go", [&] { return simulation.arena().gone() == count; });

  Figures figures = FinishAndAudit(simulation);
  figures["claim_seconds"] = Seconds(claim_took);
  figures["heap_mib"] = StopAndWeighMib(simulation);
  std::vector<double> waits;
  std::vector<double> works;
  for (const auto& [ns, deletion] : simulation.arena().deletions()) {
    waits.push_back(Seconds(first_passes.started_at.at(ns) - deletion.sent_at));
    works.push_back(Seconds(*deletion.gone_at - first_passes.started_at.at(ns)));
  }
  AddSummary("wait", waits, figures);
  AddSummary("work", works, figures);
  return figures;
}

Figures SimulateStuck(const Simulated& contender, int namespaces, bool may_watch) {
  constexpr std::chrono::minutes kCounted(30);
  Simulation simulation;
  simulation.Enter(contender);
  if (!may_watch) {
    simulation.server().SetFaults(
        {.refusals = {{.verb = fake::Verb::kWatch, .resource = "configmaps", .code = 403}}});
  }
  const std::vector<std::string> names = CreateE2eNamespaces(simulation.server(), namespaces);
  for (const std::string& ns : names) Hold(simulation.server(), ns);
  simulation.Delete(names);
  simulation.client().Pause(4min);
  const std::int64_t before = simulation.requests();
  simulation.client().Pause(kCounted);
  const std::int64_t waiting = simulation.requests() - before;

  const TimePoint released_at = simulation.client().Now();
  for (const std::string& ns : names) Release(simulation.server(), ns);
  Figures figures = FinishAndAudit(simulation);
  figures["waiting_requests_per_minute"] = static_cast<double>(waiting) / kCounted.count();
  figures["release_seconds"] = Seconds(simulation.client().Now() - released_at);
  return figures;
}

Figures WeighBurst(int namespaces, bool in_hold) {
  Simulation simulation;
  simulation.Enter(ControllerConfig());
  simulation.Delete(CreateE2eNamespaces(simulation.server(), namespaces));
  if (in_hold) {
    simulation.client().Pause(ControllerConfig().hold - 100ms);
  } else {
    Await(simulation, "a namespace to go", [&] { return simulation.arena().gone() > 0; });
  }
  return {{"heap_mib", StopAndWeighMib(simulation)}};
}

}  // namespace nsctl::bench
