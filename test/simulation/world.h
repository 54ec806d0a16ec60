// What the parts of one simulated run share.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "nsctl/config.h"
#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"
#include "simulation/dice.h"

namespace nsctl::simulation {

// Faults and new deletions come only this long into a run.
inline constexpr Duration kStorm = std::chrono::seconds(60);
inline constexpr Duration kMaxJitter = std::chrono::milliseconds(300);

// Draws the controller's and the server's settings from the seed.
struct World {
  explicit World(std::uint64_t seed);

  void After(Duration delay, std::function<void()> action);
  void SetFaults(const fake::FaultConfig& now);
  bool InStorm() const { return clock->Now() < start + kStorm; }

  // The longest from a request's sending to its last effect.
  Duration MaxLatency() const {
    return server_config.cost.round_trip + kMaxJitter + server_config.request_timeout;
  }

  // Creates are admitted this long after a deletion: within the hold.
  Duration AdmissionLag() const { return config.hold * 9 / 10; }

  Dice dice;
  const ControllerConfig config;
  const fake::ServerConfig server_config;
  const std::shared_ptr<fake::VirtualClock> clock = std::make_shared<fake::VirtualClock>();
  const TimePoint start = clock->Now();
  fake::ApiServer server{clock, server_config};
  fake::FaultConfig faults;
  std::vector<Handle> timers;
};

}  // namespace nsctl::simulation
