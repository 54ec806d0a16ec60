#include "simulated/scenarios.h"

#include <malloc.h>

#include <cmath>
#include <random>
#include <stdexcept>

#include "fmt/format.h"
#include "support/objects.h"

namespace nsctl::bench {
namespace {

using namespace std::chrono_literals;

// What the allocator has handed out and not got back.
std::int64_t HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

// Destroys the controller, and returns the heap bytes that this freed.
std::int64_t StopAndWeigh(Rig& rig) {
  const std::int64_t before = HeapBytes();
  rig.Stop();
  return before - HeapBytes();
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

Measured SimulateBatch(const Entrant& entrant, const Batch& batch) {
  Rig rig({.cost = fake::TwoCoreLoopbackCost()}, entrant);
  for (int i = 0; i < batch.unused_crds; ++i) {
    Must(rig.server().InstallCrd({.group = fmt::format("group{}.example.com", i / 10),
                                  .plural = fmt::format("kind{}s", i),
                                  .kind = fmt::format("Kind{}", i)}));
  }
  const std::vector<std::string> names = test::NumberedNames("e2e", batch.namespaces);
  for (const std::string& ns : names) {
    Must(rig.server().CreateE2eNamespace(ns));
    for (const std::string& name : test::NumberedNames("extra", batch.extra_secrets_each)) {
      Must(rig.server().Create("secrets", ns, name));
    }
  }
  rig.DeleteAll(names, batch.per_second);
  return rig.Finish(names.size());
}

E2eRunMeasured SimulateE2eRun(const Entrant& entrant, const E2eRun& run) {
  constexpr Duration kTestLength = 30s;
  Rig rig({.aggregated_discovery = false, .cost = fake::OneCoreMasterCost()}, entrant);
  fake::ApiServer& server = rig.server();
  std::size_t count = 0;
  const auto add_test = [&](Duration start, std::function<void(const std::string&)> set_up) {
    rig.After(start, [&, ns = fmt::format("e2e-{}", count++), set_up = std::move(set_up)] {
      Must(server.CreateE2eNamespace(ns));
      if (set_up) set_up(ns);
      rig.After(kTestLength, [&, ns] { rig.Delete(ns); });
    });
  };

  std::mt19937 random(86417);
  for (Duration at{}; at < run.length; at += NextArrivalGap(random, run.namespaces_per_minute))
    add_test(at, nullptr);
  for (Duration at{}; at < run.length; at += 100s) {
    add_test(at, [&](const std::string& ns) {
      Hold(server, ns);
      rig.After(kTestLength + 20min, [&, ns] { Release(server, ns); });
    });
  }
  std::string claim_ns;
  add_test(run.length / 2, [&](const std::string& ns) {
    claim_ns = ns;
    Must(server.Create("persistentvolumeclaims", ns, "data"));
    Must(server.Create("pods", ns, "database", R"({"spec": {"nodeName": "node-1",
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}})"));
  });

  rig.clock().RunFor(run.length / 2 + kTestLength);
  const TimePoint deleted_at = rig.clock().Now();
  if (!rig.clock().RunUntil(
          [&] { return server.CountObjects("persistentvolumeclaims", claim_ns) == 0; }, 24h)) {
    throw std::runtime_error("the claim never went");
  }
  E2eRunMeasured measured{.pod_and_claim_seconds = Seconds(rig.clock().Now() - deleted_at)};
  measured.all = rig.Finish(count);
  measured.heap_bytes = StopAndWeigh(rig);
  return measured;
}

StuckMeasured SimulateStuck(const Entrant& entrant, int namespaces, bool may_watch) {
  Rig rig({.cost = fake::TwoCoreLoopbackCost()}, entrant);
  if (!may_watch) {
    rig.server().SetFaults(
        {.refusals = {{.verb = fake::Verb::kWatch, .resource = "configmaps", .code = 403}}});
  }
  const std::vector<std::string> names = test::NumberedNames("stuck", namespaces);
  for (const std::string& ns : names) {
    Must(rig.server().CreateE2eNamespace(ns));
    Hold(rig.server(), ns);
    rig.Delete(ns);
  }
  StuckMeasured measured;
  constexpr std::chrono::minutes kCounted(30);
  rig.clock().RunFor(4min);
  const std::int64_t before = rig.server().CountRequests();
  rig.clock().RunFor(kCounted);
  measured.requests_per_minute =
      static_cast<double>(rig.server().CountRequests() - before) / kCounted.count();

  const TimePoint released_at = rig.clock().Now();
  for (const std::string& ns : names) Release(rig.server(), ns);
  rig.Finish(names.size());
  measured.release_seconds = Seconds(rig.clock().Now() - released_at);
  return measured;
}

std::int64_t WeighSweep(int namespaces) {
  Rig rig({.cost = fake::TwoCoreLoopbackCost()}, ControllerConfig());
  for (const std::string& ns : test::NumberedNames("e2e", namespaces)) {
    Must(rig.server().CreateE2eNamespace(ns));
    rig.Delete(ns);
  }
  rig.Finish(1);
  return StopAndWeigh(rig);
}

std::int64_t WeighQueue(int namespaces) {
  Rig rig({.cost = fake::TwoCoreLoopbackCost()}, ControllerConfig());
  for (const std::string& ns : test::NumberedNames("queued", namespaces)) {
    Must(rig.server().CreateNamespace(ns));
    rig.Delete(ns);
  }
  if (!rig.clock().RunUntil([&] { return rig.queued() == namespaces; })) {
    throw std::runtime_error("not every namespace was queued");
  }
  // Lets the server drop the events that it has delivered, which would count as freed.
  rig.clock().RunFor(100ms);
  return StopAndWeigh(rig);
}

}  // namespace nsctl::bench
