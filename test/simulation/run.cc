#include "simulation/run.h"

#include <fmt/core.h>

#include <set>

#include "nsctl/controller.h"
#include "simulation/weather.h"

namespace nsctl::simulation {
namespace {

using namespace std::chrono_literals;

class Journal {
 public:
  Journal(const World& world, std::ostream* trace) : world_(world), trace_(trace) {}

  template <typename... Args>
  void Note(fmt::format_string<Args...> format, Args&&... args) const {
    if (trace_ == nullptr) return;
    const std::chrono::duration<double> time = world_.clock->Now() - world_.start;
    *trace_ << fmt::format("{:11.6f} {}\n", time.count(),
                           fmt::format(format, std::forward<Args>(args)...));
  }

  void Fail(std::string failure) {
    Note("FAILURE {}", failure);
    failures.push_back(std::move(failure));
  }

  std::vector<std::string> failures;

 private:
  const World& world_;
  std::ostream* trace_;
};

// After kill -9 a process sends nothing, not even its farewells.
class MortalTransport final : public Transport {
 public:
  explicit MortalTransport(std::shared_ptr<Transport> inner) : inner_(std::move(inner)) {}

  Handle Send(Request request, ResponseHandler handler) override {
    return dead ? Handle() : inner_->Send(std::move(request), std::move(handler));
  }

  bool dead = false;

 private:
  std::shared_ptr<Transport> inner_;
};

// Keeps a controller running, kills it now and then, and checks what it reports.
class Supervisor final : public Observer {
 public:
  Supervisor(World& world, Journal& journal, Tally& tally)
      : world_(world), journal_(journal), tally_(tally) {
    world_.After(world_.dice.Pick<Duration>({0s, 0s, 15s}), [this] { Start(); });
  }

  // A controller frees itself on its strand, so the clock has to run once more.
  ~Supervisor() override {
    world_.timers.clear();
    Kill();
    world_.clock->RunFor(1min);
  }

  bool idle() const { return controller_ != nullptr && queued_.empty(); }

  void OnQueued(const NamespaceRef& ns) override {
    journal_.Note("queued {} {}", ns.name, ns.uid);
    if (!queued_.insert(ns.uid).second) journal_.Fail(ns.name + " was queued twice");
  }

  void OnBlocked(const Blocked& event) override {
    journal_.Note("blocked {}: {}", event.ns.name, event.message);
    ++tally_["blocked passes"];
  }

  void OnFinished(const Finished& event) override {
    journal_.Note("finished {} with outcome {}", event.ns.name, static_cast<int>(event.outcome));
    if (queued_.erase(event.ns.uid) == 0)
      journal_.Fail(event.ns.name + " finished but was not queued");
    if (event.outcome == Outcome::kFinalized) ++tally_["finalized"];
  }

  void OnOrphansFound(const OrphansFound& event) override {
    journal_.Fail(fmt::format("orphans of {} were reported in {}", event.type, event.ns.name));
  }

  void OnRequestFinished(const RequestFinished& event) override {
    journal_.Note("  {} ended with {}", event.verb, event.code);
  }

  void OnWarning(const std::string& message) override { journal_.Note("warning: {}", message); }

  void OnStopped(const absl::Status& status) override {
    journal_.Fail("the controller gave up: " + status.ToString());
  }

 private:
  void Start() {
    journal_.Note("controller starts");
    Connection connection =
        world_.server.Connect({.name = "nsctl", .audit_with_hold = world_.config.hold});
    transport_ = std::make_shared<MortalTransport>(connection.transport);
    connection.transport = transport_;
    ControllerConfig config = world_.config;
    config.leader_election.identity += std::to_string(++starts_);
    auto started = Controller::Start(std::move(connection), config, this);
    if (!started.ok()) return journal_.Fail(started.status().ToString());
    controller_ = *std::move(started);
    if (world_.dice.OneIn(2)) world_.After(world_.dice.UpTo(kStorm / 2), [this] { Crash(); });
  }

  void Kill() {
    if (transport_) transport_->dead = true;
    controller_.reset();
    queued_.clear();
  }

  void Crash() {
    if (!world_.InStorm()) return;
    journal_.Note("controller crashes");
    ++tally_["crashes"];
    Kill();
    // To its successor, a finalize that is still in flight is someone else's.
    world_.After(world_.MaxLatency() + world_.dice.UpTo(5s), [this] { Start(); });
  }

  World& world_;
  Journal& journal_;
  Tally& tally_;
  int starts_ = 0;
  std::set<std::string> queued_;
  std::shared_ptr<MortalTransport> transport_;
  std::unique_ptr<Controller> controller_;
};

}  // namespace

std::vector<std::string> Run(std::uint64_t seed, Tally& tally, std::ostream* trace) {
  World world(seed);
  fake::ApiServer& server = world.server;
  Journal journal(world, trace);
  server.OnRequest([&](const fake::RequestSeen& request) {
    ++tally["requests"];
    journal.Note("{} {}", fake::VerbName(request.verb), request.target);
  });
  ScheduleWeather(world);
  const Workload workload(world, tally);
  Supervisor supervisor(world, journal, tally);

  const auto violated = [&] { return !server.violations().empty(); };
  const auto settled = [&] {
    return server.CountTerminatingNamespaces() == 0 && supervisor.idle();
  };
  // A minute for the last finalizer, grace period and lease to run out; then one
  // silent watch, two backoffs and the wait for another controller.
  const Duration patience = 3min + world.config.client.watch_timeout + 2 * world.config.backoff.max;
  world.clock->RunUntil(violated, kStorm);
  if (!world.clock->RunUntil([&] { return violated() || settled(); }, patience)) {
    journal.Fail(
        fmt::format("rule 7: {} namespaces are still terminating long after the faults stopped{}",
                    server.CountTerminatingNamespaces(),
                    supervisor.idle() ? ", and the controller is idle" : ""));
  }
  // For stray requests, and the look for orphans.
  world.clock->RunUntil(violated, world.config.orphan_check_delay + 5s);

  for (const fake::Violation& violation : server.violations()) {
    journal.Fail(fmt::format("rule {}: {}", violation.rule, violation.message));
  }
  if (const auto leaked = server.CountLeakedObjects(); leaked > 0) {
    journal.Fail(fmt::format("{} objects outlived their namespace", leaked));
  }
  for (const std::string& name : workload.DamagedNamespaces())
    journal.Fail("the live namespace " + name + " lost objects");
  return journal.failures;
}

}  // namespace nsctl::simulation
