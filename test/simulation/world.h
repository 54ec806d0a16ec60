// What the parts of one simulated run share.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <map>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "nsctl/config.h"
#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"
#include "simulation/dice.h"

namespace nsctl::simulation {

// New deletions, and all but mild faults, come only this long into a run.
inline constexpr Duration kStorm = std::chrono::seconds(60);
inline constexpr Duration kMaxJitter = std::chrono::milliseconds(300);

// What happened, to show that a range of seeds tests what it claims to.
using Tally = std::map<std::string, int>;

// A setting that breaks a safety rule, to show that the simulation would notice.
enum class Sabotage { kNone, kGuardOff, kHalfTheHold, kClearsUnasked };

// Who and what else is in the cluster.
struct Neighbours {
  // Stock sweeps on while any spec finalizer remains, so even alone it can hit the next owner.
  bool StockAloneMayLose() const {
    return stock && (!fence || fence_comes_late || stock_cache_lag > Duration::zero());
  }

  bool stock = false;
  bool second_nsctl = false;
  bool fence = false;
  // In the middle of the storm.
  bool fence_comes_late = false;
  // Until long after the storm, so that stock finalizes nothing.
  bool dead_metrics_api = false;
  // More namespaces go at once than stock has workers for.
  bool crowd = false;
  bool slow_creates = false;
  bool reused_names = false;

  // The rest are the stock controller's.
  // Otherwise its manager shows only by a Lease, and the fence is told its user.
  bool stock_has_account = false;
  int stock_workers = 0;
  double stock_qps = 0;
  Duration stock_cache_lag{};
  int stock_restarts = 0;
  // Namespaces that keep it busy through the storm.
  int stuck_backlog = 0;
};

// Draws the neighbours, and the controller's and the server's settings, from the seed.
struct World {
  World(std::uint64_t seed, Sabotage its_sabotage, Tally& its_tally, std::ostream* its_trace);

  void After(Duration delay, std::function<void()> action);
  void SetFaults(const fake::FaultConfig& now);
  bool InStorm() const { return clock->Now() < start + kStorm; }

  template <typename... Args>
  void Note(fmt::format_string<Args...> format, Args&&... args) const {
    if (trace == nullptr) return;
    const std::chrono::duration<double> time = clock->Now() - start;
    *trace << fmt::format("{:11.6f} {}\n", time.count(),
                          fmt::format(format, std::forward<Args>(args)...));
  }
  void Fail(std::string failure);

  // The longest from a request's sending to its last effect.
  Duration MaxLatency() const {
    return server_config.cost.round_trip + kMaxJitter + server_config.request_timeout;
  }

  // Creates are admitted this long after a deletion: within the hold.
  Duration AdmissionLag() const { return config.hold * 9 / 10; }

  Dice dice;
  const Sabotage sabotage;
  const Neighbours neighbours;
  const ControllerConfig config;
  const fake::ServerConfig server_config;
  const std::shared_ptr<fake::VirtualClock> clock = std::make_shared<fake::VirtualClock>();
  const TimePoint start = clock->Now();
  fake::ApiServer server{clock, server_config};
  fake::FaultConfig faults;
  std::vector<Handle> timers;

  Tally& tally;
  std::ostream* const trace;
  std::vector<std::string> failures;
};

// For a step of the world's own that cannot fail.
void Must(const absl::Status& status);

}  // namespace nsctl::simulation
