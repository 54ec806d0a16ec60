#include "simulation/run.h"

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <list>
#include <optional>

#include "policy/fence.h"
#include "simulation/replica.h"
#include "simulation/weather.h"
#include "stock/stock_model.h"

namespace nsctl::simulation {
namespace {

using namespace std::chrono_literals;

void InstallFence(World& world) {
  for (const policy::FencePart& part : policy::FenceParts(world.config.fence.stock_user)) {
    world.server.Call(Method::kPost, part.collection, boost::json::serialize(part.object));
  }
}

void InstallFixtures(World& world) {
  fake::ApiServer& server = world.server;
  const Neighbours& neighbours = world.neighbours;
  // The account stays where stock has been turned off.
  if (neighbours.stock ? neighbours.stock_has_account : neighbours.fence) {
    Must(server.Create("serviceaccounts", "kube-system", "namespace-controller"));
  } else if (neighbours.stock) {
    Must(server.Create("leases.coordination.k8s.io", "kube-system", "kube-controller-manager"));
  }
  if (neighbours.fence) {
    Must(server.Create("configmaps", "default", "kube-root-ca.crt"));
    world.After(neighbours.fence_comes_late ? world.dice.UpTo(kStorm) : 0s,
                [&world] { InstallFence(world); });
  }
  if (neighbours.dead_metrics_api) {
    Must(server.InstallAggregatedApi({"metrics.k8s.io", "pods", "PodMetrics", "v1beta1"}));
    Must(server.SetAggregatedApiUp("metrics.k8s.io", false));
    // What is left to stock waits for it.
    if (neighbours.stock && world.config.guard_reused_names) {
      world.After(2 * kStorm,
                  [&server] { Must(server.SetAggregatedApiUp("metrics.k8s.io", true)); });
    }
  }
}

// Keeps the stock controller running, busy and troubled.
class Stock {
 public:
  explicit Stock(World& world) : world_(world) {
    Start();
    for (int left = world.neighbours.stock_restarts; left > 0; --left) {
      world.After(world.dice.UpTo(kStorm), [this] {
        world_.Note("stock restarts");
        ++world_.tally["stock's restarts"];
        model_.reset();
        restart_ = world_.clock->Schedule(world_.dice.UpTo(10s), [this] { Start(); });
      });
    }
  }

 private:
  void Start() {
    const Neighbours& neighbours = world_.neighbours;
    model_.emplace(
        world_.server.Connect({.name = "stock", .namespace_cache_lag = neighbours.stock_cache_lag}),
        bench::StockConfig{.workers = neighbours.stock_workers,
                           .qps = neighbours.stock_qps,
                           .burst = static_cast<int>(neighbours.stock_qps)});
  }

  World& world_;
  std::optional<bench::StockModel> model_;
  Handle restart_;
};

// A minute for the last finalizer, grace period and lease to run out; then one silent watch and
// two backoffs; and under the guard, the wait to see that there is no stock controller, or a slow
// one's pass over every namespace.
Duration Patience(const World& world) {
  const ControllerConfig& config = world.config;
  const Duration for_stock = world.neighbours.stock ? 15min : 3min;
  return 1min + config.client.watch_timeout + 2 * config.backoff.max +
         (config.guard_reused_names ? for_stock : 0min);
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

  std::optional<Stock> stock;
  if (world.neighbours.stock) stock.emplace(world);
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
