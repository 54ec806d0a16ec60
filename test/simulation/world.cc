#include "simulation/world.h"

#include <stdexcept>

#include "simulation/weather.h"

namespace nsctl::simulation {
namespace {

using namespace std::chrono_literals;

Neighbours DrawNeighbours(Dice& dice) {
  const bool crowd = dice.OneIn(8);
  return {.stock = crowd || dice.OneIn(2),
          .second_nsctl = dice.OneIn(5),
          .fence = dice.OneIn(3),
          .fence_comes_late = dice.OneIn(5),
          .dead_metrics_api = dice.OneIn(6),
          .crowd = crowd,
          .slow_creates = dice.OneIn(4),
          .reused_names = !dice.OneIn(5),
          .stock_has_account = !dice.OneIn(4),
          .stock_workers = dice.Pick({1, 2, 10, 60}),
          .stock_qps = dice.Pick({5.0, 400.0, 20000.0}),
          .stock_cache_lag = dice.Pick<Duration>({0s, 500ms, 4s}),
          .stock_restarts = dice.Pick({0, 0, 1, 4}),
          .stuck_backlog = dice.Pick({0, 0, 0, 8})};
}

ControllerConfig DrawControllerConfig(Dice& dice, const Neighbours& neighbours) {
  ControllerConfig config;
  const bool needs_guard = neighbours.reused_names && (neighbours.stock || neighbours.second_nsctl);
  config.guard_reused_names = needs_guard || dice.OneIn(2);
  if (neighbours.stock && !neighbours.stock_has_account && !dice.OneIn(3))
    config.fence.stock_user = "admin";
  // With no stock controller to leave them to, namespaces would stay.
  if (!neighbours.stock || !dice.OneIn(3)) config.fence.aggregated_groups = {kAggregatedGroup};
  config.remove_late_objects = !dice.OneIn(4);
  config.hold = dice.Pick<Duration>({0s, 1s, 5s, 5s});
  config.workers = dice.Pick({1, 2, 800});
  config.parallel_deletes = dice.Pick({1, 8, 800});
  config.identity_window = dice.Pick<Duration>({1s, 2s});
  config.orphan_check_delay = dice.Pick<Duration>({0s, 3s, 30s});
  if (dice.OneIn(5)) config.order = {"*.example.com", "configmaps"};

  config.client.qps = dice.Pick({20.0, 1000.0, 50000.0});
  config.client.burst = dice.Pick({5, 2000});
  config.client.max_in_flight = dice.Pick({1, 4, 32, 800});
  config.client.adaptive_concurrency = !dice.OneIn(4);
  config.client.request_timeout = dice.Pick<Duration>({3s, 10s});
  config.client.watch_timeout = dice.Pick<Duration>({20s, 60s});
  config.client.page_size = dice.Pick({2, 5, 500, 500});
  config.backoff.max = dice.Pick<Duration>({10s, 60s});
  config.discovery.cache = !dice.OneIn(6);
  config.discovery.max_age = dice.Pick<Duration>({10s, 30s});

  config.sweep.census = !dice.OneIn(6);
  config.sweep.planner = !dice.OneIn(4);
  config.sweep.objects_per_request = dice.Pick({1, 100});
  config.sweep.early_pods = !dice.OneIn(4);
  config.sweep.split_collections = !dice.OneIn(4);
  config.sweep.watch_blockers = !dice.OneIn(4);
  config.sweep.linger = dice.Pick<Duration>({0ms, 600ms});
  config.leader_election.enabled = dice.OneIn(8);
  config.clear_early = dice.OneIn(3);
  return config;
}

// Few types keep a run short; none is special to the controller but pods, events and
// network policies.
fake::ServerConfig DrawServerConfig(Dice& dice, std::uint64_t seed,
                                    const ControllerConfig& controller,
                                    const Neighbours& neighbours) {
  fake::ServerConfig config{.seed = seed, .builtin_resources = {"configmaps"}};
  std::vector<std::string>& resources = config.builtin_resources;
  if (dice.OneIn(3)) resources.insert(resources.end(), {"events", "events.events.k8s.io"});
  if (dice.OneIn(3)) resources.emplace_back("persistentvolumeclaims");
  if (controller.clear_early || neighbours.fence)
    resources.emplace_back("networkpolicies.networking.k8s.io");
  // Stock takes them one by one, which gives nsctl its lead.
  if (neighbours.crowd) resources.emplace_back("secrets");
  if (neighbours.stock ? neighbours.stock_has_account : neighbours.fence)
    resources.emplace_back("serviceaccounts");
  if (controller.leader_election.enabled || (neighbours.stock && !neighbours.stock_has_account))
    resources.emplace_back("leases.coordination.k8s.io");
  config.aggregated_discovery = !dice.OneIn(5);
  config.pod_shutdown = dice.Pick<Duration>({100ms, 8s});
  config.history = dice.Pick<Duration>({2s, 5min});
  config.request_timeout = dice.Pick<Duration>({1s, 2s});

  config.cost.round_trip = dice.Pick<Duration>({100us, 5ms, 60ms});
  config.cost.per_item_deleted = dice.Pick<Duration>({0ms, 2ms, 80ms});
  config.cost.cache_catch_up_interval = dice.Pick<Duration>({0ms, 100ms});
  if (dice.OneIn(4)) config.cost.per_resource["configmaps"] = 300ms;
  if (dice.OneIn(5)) {
    config.cost.seats = 3;
    config.cost.queue_length = 4;
    config.cost.max_queue_wait = 250ms;
  }
  return config;
}

}  // namespace

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::logic_error("the world itself failed: " + status.ToString());
}

World::World(std::uint64_t seed, Sabotage its_sabotage, Tally& its_tally, std::ostream* its_trace)
    : dice(seed),
      sabotage(its_sabotage),
      neighbours(DrawNeighbours(dice)),
      config(DrawControllerConfig(dice, neighbours)),
      server_config(DrawServerConfig(dice, seed, config, neighbours)),
      tally(its_tally),
      trace(its_trace) {
  Note(
      "stock: {} with {} workers, second nsctl: {}, fence: {}, dead metrics API: {}, guard: {}, "
      "hold: {} s, leader election: {}, clear early: {}",
      neighbours.stock, neighbours.stock_workers, neighbours.second_nsctl, neighbours.fence,
      neighbours.dead_metrics_api, config.guard_reused_names, config.hold / 1s,
      config.leader_election.enabled, config.clear_early);
}

void World::Fail(std::string failure) {
  Note("FAILURE {}", failure);
  failures.push_back(std::move(failure));
}

void World::SetFaults(const fake::FaultConfig& now) {
  faults = now;
  server.SetFaults(now);
}

void World::After(Duration delay, std::function<void()> action) {
  timers.push_back(clock->Schedule(delay, std::move(action)));
}

}  // namespace nsctl::simulation
