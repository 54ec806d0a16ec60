#include "simulation/run.h"

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <list>
#include <optional>

#include "kube/fence.h"
#include "simulation/replica.h"
#include "simulation/weather.h"
#include "stock/stock_model.h"

namespace nsctl::simulation {
namespace {

using namespace std::chrono_literals;

void InstallFixtures(World& world) {
  fake::ApiServer& server = world.server;
  if (world.neighbours.fence) {
    const kube::Fence fence = kube::FenceObjects();
    Must(server.Create("validatingadmissionpolicies.admissionregistration.k8s.io", "",
                       kube::kFenceName, boost::json::serialize(fence.policy)));
    Must(server.Create("validatingadmissionpolicybindings.admissionregistration.k8s.io", "",
                       kube::kFenceName, boost::json::serialize(fence.binding)));
  }
  if (world.neighbours.dead_metrics_api) {
    Must(server.InstallAggregatedApi({"metrics.k8s.io", "pods", "PodMetrics", "v1beta1"}));
    Must(server.SetAggregatedApiUp("metrics.k8s.io", false));
  }
}

// A minute for the last finalizer, grace period and lease to run out; then one silent watch and
// two backoffs; and under the guard, stock's longest backoff and the wait to see that it is gone.
// Where stock fails on every namespace, nsctl must see nine of its passes over each.
Duration Patience(const World& world) {
  const ControllerConfig& config = world.config;
  const bool stock_fails = world.neighbours.stock && world.neighbours.dead_metrics_api;
  return 1min + config.client.watch_timeout + 2 * config.backoff.max +
         (config.guard_reused_names ? 3min : 0min) + (stock_fails ? 10min : 0min);
}

void Play(World& world, const Workload& workload, const std::list<Replica>& replicas) {
  const fake::ApiServer& server = world.server;
  const auto violated = [&] { return !server.violations().empty(); };
  const auto idle = [&] { return std::ranges::all_of(replicas, &Replica::idle); };
  const auto settled = [&] { return server.CountTerminatingNamespaces() == 0 && idle(); };
  world.clock->RunUntil(violated, kStorm);
  if (!world.clock->RunUntil([&] { return violated() || settled(); }, Patience(world))) {
    world.Fail(fmt::format("rule 7: {} namespaces are still terminating long after the storm{}",
                           server.CountTerminatingNamespaces(),
                           idle() ? ", and nsctl is idle" : ""));
  }
  // For stray requests, and the looks for orphans.
  world.clock->RunUntil(
      violated, world.config.remove_late_objects ? 5min : world.config.orphan_check_delay + 5s);

  for (const fake::Violation& violation : server.violations())
    world.Fail(fmt::format("rule {}: {}", violation.rule, violation.message));
  if (violated()) return;
  workload.CheckWhatIsLeft([&](const std::string& uid) {
    return std::ranges::any_of(replicas, [&](const Replica& each) { return each.Remembers(uid); });
  });
}

}  // namespace

std::vector<std::string> Run(std::uint64_t seed, Tally& tally, std::ostream* trace,
                             Sabotage sabotage) {
  World world(seed, sabotage, tally, trace);
  world.server.OnRequest([&](const fake::RequestSeen& request) {
    world.Note("{}: {} {}", request.client, fake::VerbName(request.verb), request.target);
  });
  InstallFixtures(world);
  ScheduleWeather(world);
  const Workload workload(world);

  std::optional<bench::StockModel> stock;
  if (world.neighbours.stock) {
    stock.emplace(
        world.server.Connect({.name = "stock", .meets_faults = !world.neighbours.RestsOnTiming()}),
        bench::StockConfig{.workers = world.neighbours.stock_workers});
  }
  std::list<Replica> replicas;
  replicas.emplace_back(world, workload, "nsctl");
  if (world.neighbours.second_nsctl) replicas.emplace_back(world, workload, "nsctl2");

  Play(world, workload, replicas);
  tally["requests"] += static_cast<int>(world.server.CountRequests());

  // A controller frees itself on its strand, so the clock has to run once more.
  world.timers.clear();
  world.server.OnChange(nullptr);
  stock.reset();
  replicas.clear();
  world.clock->RunFor(1min);
  return world.failures;
}

}  // namespace nsctl::simulation
