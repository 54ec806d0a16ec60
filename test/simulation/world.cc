#include "simulation/world.h"

namespace nsctl::simulation {
namespace {

using namespace std::chrono_literals;

ControllerConfig DrawControllerConfig(Dice& dice, std::uint64_t seed) {
  ControllerConfig config;
  config.random_seed = seed;
  config.hold = dice.Pick<Duration>({0s, 1s, 5s, 5s});
  config.workers = dice.Pick({1, 2, 16});
  config.parallel_deletes = dice.Pick({1, 2, 8});
  config.identity_window = dice.Pick<Duration>({1s, 2s});
  config.orphan_check_delay = dice.Pick<Duration>({0s, 3s, 30s});
  if (dice.OneIn(5)) config.order = {"*.example.com", "configmaps"};

  config.client.qps = dice.Pick({20.0, 1000.0, 1000.0});
  config.client.burst = dice.Pick({5, 2000});
  config.client.max_in_flight = dice.Pick({1, 4, 32, 32});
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
  config.sweep.early_pods = false;
  config.sweep.split_collections = !dice.OneIn(4);
  config.sweep.watch_blockers = !dice.OneIn(4);
  config.sweep.linger = dice.Pick<Duration>({0ms, 600ms});
  config.leader_election.enabled = dice.OneIn(8);
  config.leader_election.identity = "replica";
  return config;
}

// Few types keep a run short; none is special to the controller but pods and events.
fake::ServerConfig DrawServerConfig(Dice& dice, std::uint64_t seed,
                                    const ControllerConfig& controller) {
  fake::ServerConfig config{.seed = seed, .builtin_resources = {"configmaps"}};
  std::vector<std::string>& resources = config.builtin_resources;
  if (dice.OneIn(3)) resources.insert(resources.end(), {"events", "events.events.k8s.io"});
  if (dice.OneIn(3)) resources.emplace_back("persistentvolumeclaims");
  if (controller.leader_election.enabled) resources.emplace_back("leases.coordination.k8s.io");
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

World::World(std::uint64_t seed)
    : dice(seed),
      config(DrawControllerConfig(dice, seed)),
      server_config(DrawServerConfig(dice, seed, config)) {}

void World::SetFaults(const fake::FaultConfig& now) {
  faults = now;
  server.SetFaults(now);
}

void World::After(Duration delay, std::function<void()> action) {
  timers.push_back(clock->Schedule(delay, std::move(action)));
}

}  // namespace nsctl::simulation
