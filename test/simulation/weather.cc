#include "simulation/weather.h"

namespace nsctl::simulation {
namespace {

using namespace std::chrono_literals;

fake::FaultConfig DrawFaults(World& world) {
  Dice& dice = world.dice;
  const auto rate = [&] { return dice.Pick({0.0, 0.0, 0.0, 0.02, 0.15}); };
  fake::FaultConfig faults{.server_error = rate(),
                           .throttle = rate(),
                           .timeout = rate() / 2,
                           .reset = rate(),
                           .cut_body = rate(),
                           .watch_break = rate(),
                           .watch_silence = rate() * 2,
                           .jitter = dice.Pick<Duration>({0ms, 20ms, kMaxJitter}),
                           .admission_lag = world.AdmissionLag(),
                           .cache_lag = dice.Pick<Duration>({0s, 100ms, 20s}),
                           .discovery_lag = dice.Pick<Duration>({0s, 1s, 15s}),
                           .clock_skew = dice.Pick<Duration>({0s, 0s, -1h, -4s, 4s, 1h})};
  // The fence sees through a lagging cache only while the apiservers' clocks agree.
  if (world.neighbours.fence && world.neighbours.stock_cache_lag > 0s) faults.clock_skew = 0s;
  if (dice.OneIn(4)) {
    faults.refusals.push_back(
        {.verb = dice.Pick({fake::Verb::kList, fake::Verb::kWatch, fake::Verb::kDeleteCollection}),
         .resource = dice.Pick({"pods", "configmaps", "widgets.example.com"}),
         .code = dice.Pick({403, 404, 405, 500}),
         .times = dice.Pick({1, 3, 1000})});
  }
  if (dice.OneIn(5)) {
    faults.webhooks.push_back({.resource = dice.Pick({"pods", "configmaps"}), .name = "item-0"});
  }
  return faults;
}

void ChangeWeather(World& world) {
  Dice& dice = world.dice;
  world.SetFaults(DrawFaults(world));
  // Not every world has the API.
  world.server.SetAggregatedApiUp(kAggregatedGroup, !dice.OneIn(3)).IgnoreError();
  if (dice.OneIn(8)) {
    world.Note("the apiserver restarts");
    world.server.Restart(dice.UpTo(5s));
  }
  if (dice.OneIn(6)) world.server.Compact();
}

}  // namespace

void ScheduleWeather(World& world) {
  const fake::FaultConfig calm{.admission_lag = world.AdmissionLag()};
  world.SetFaults(calm);
  if (world.dice.OneIn(8)) return;
  for (Duration at = 0s; at < kStorm; at += world.dice.UpTo(20s)) {
    world.After(at, [&world] { ChangeWeather(world); });
  }
  // Progress must not wait for a perfect server.
  fake::FaultConfig after = calm;
  if (world.dice.OneIn(3)) {
    after.server_error = after.throttle = after.reset = after.cut_body = after.watch_break = 0.01;
    ++world.tally["worlds whose faults never stop"];
  }
  world.After(kStorm, [&world, after] {
    world.SetFaults(after);
    world.server.SetAggregatedApiUp(kAggregatedGroup, true).IgnoreError();
  });
}

}  // namespace nsctl::simulation
