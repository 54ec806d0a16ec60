#include "simulation/replica.h"

namespace nsctl::simulation {

using namespace std::chrono_literals;

Replica::Replica(World& world, const Workload& workload, std::string name)
    : world_(world), workload_(workload), name_(std::move(name)) {
  world_.After(world_.dice.Pick<Duration>({0s, 0s, 15s}), [this] { Start(); });
  for (int left = world_.dice.Pick({0, 0, 2, 8}); left > 0; --left)
    world_.After(world_.dice.UpTo(kStorm), [this] { Pause(); });
}

void Replica::Start() {
  world_.Note("{} starts", name_);
  process_ = std::make_shared<PausableConnection>(
      world_.server.Connect({.name = name_,
                             .audit_with_hold = world_.config.hold,
                             .clears_early = world_.config.clear_early}));
  ControllerConfig config = world_.config;
  config.random_seed = world_.dice.Between(1, 1'000'000);
  config.leader_election.identity = fmt::format("{}-{}", name_, ++starts_);
  if (world_.sabotage == Sabotage::kGuardOff) config.guard_reused_names = false;
  if (world_.sabotage == Sabotage::kClearsUnasked) config.clear_early = true;
  if (world_.sabotage == Sabotage::kHalfTheHold) config.hold /= 2;
  auto started = Controller::Start(process_->connection(), config, this);
  if (!started.ok()) return world_.Fail(started.status().ToString());
  controller_ = *std::move(started);
  if (world_.dice.OneIn(2)) world_.After(world_.dice.UpTo(kStorm / 2), [this] { Crash(); });
}

void Replica::Kill() {
  if (process_) process_->Kill();
  controller_.reset();
  queued_.clear();
  finalized_.clear();
}

void Replica::Crash() {
  if (!world_.InStorm()) return;
  world_.Note("{} crashes", name_);
  ++world_.tally["crashes"];
  Kill();
  // To its successor, a finalize that is still in flight is someone else's.
  world_.After(world_.MaxLatency() + world_.dice.UpTo(5s), [this] { Start(); });
}

void Replica::Pause() {
  if (!controller_) return;
  const auto length = world_.dice.Pick<std::chrono::milliseconds>({300ms, 1200ms, 8s});
  const bool at_write = world_.dice.OneIn(2);
  world_.Note("{} is paused for {} ms{}", name_, length.count(),
              at_write ? " at its next write" : "");
  ++world_.tally["pauses"];
  at_write ? process_->PauseAtNextWrite(length) : process_->Pause(length);
}

void Replica::OnLeadershipChanged(bool leading) {
  world_.Note("{} {}", name_, leading ? "leads" : "follows");
  finalized_.clear();
}

void Replica::OnQueued(const NamespaceRef& ns) {
  world_.Note("{} queued {} {}", name_, ns.name, ns.uid);
  if (!queued_.insert(ns.uid).second) world_.Fail(ns.name + " was queued twice");
}

void Replica::OnBlocked(const Blocked& event) {
  world_.Note("{} blocked {}: {}", name_, event.ns.name, event.message);
  ++world_.tally[event.reason == BlockReason::kLeftToStock ? "left to stock" : "blocked passes"];
}

void Replica::OnFinished(const Finished& event) {
  world_.Note("{} finished {} with outcome {}", name_, event.ns.name,
              static_cast<int>(event.outcome));
  if (queued_.erase(event.ns.uid) == 0) world_.Fail(event.ns.name + " finished but was not queued");
  if (event.outcome == Outcome::kFinalized) {
    finalized_.insert(event.ns.uid);
    ++world_.tally[fmt::format("finalized {}", GroundsForFinalizing())];
  } else if (event.outcome == Outcome::kGone && !world_.neighbours.stock &&
             !world_.neighbours.second_nsctl && starts_ == 1 &&
             !world_.config.leader_election.enabled &&
             !workload_.WasFinalizedByHand(event.ns.uid)) {
    world_.Fail("its own finalize of " + event.ns.name + " was reported as someone else's");
  }
}

// Which of rule 8's grounds it must have had, as far as an onlooker can tell.
const char* Replica::GroundsForFinalizing() {
  const Neighbours& neighbours = world_.neighbours;
  if (!world_.config.guard_reused_names) return "unguarded";
  if (neighbours.fence) {
    return neighbours.stock && neighbours.stock_cache_lag > 0s ? "behind a lagging fence"
                                                               : "behind the fence";
  }
  if (neighbours.stock && world_.sabotage == Sabotage::kNone)
    world_.Fail("rule 8: it finalized beside stock, with no fence");
  return "with no stock controller";
}

void Replica::OnOrphansFound(const OrphansFound& event) {
  world_.Note("{} found {} of {} in {}", name_, event.count, event.type, event.ns.name);
  world_.tally["late objects removed"] += static_cast<int>(event.removed);
  if (!workload_.MayHoldOrphans(event.ns.name))
    world_.Fail(fmt::format("orphans of {} were reported in {}", event.type, event.ns.name));
  if (event.removed > 0 && !world_.config.remove_late_objects)
    world_.Fail("late objects were removed unasked in " + event.ns.name);
}

void Replica::OnRequestFinished(const RequestFinished& event) {
  world_.Note("  {}'s {} ended with {}", name_, event.verb, event.code);
}

void Replica::OnWarning(const std::string& message) { world_.Note("{} warns: {}", name_, message); }

void Replica::OnStopped(const absl::Status& status) {
  world_.Fail(name_ + " gave up: " + status.ToString());
}

}  // namespace nsctl::simulation
