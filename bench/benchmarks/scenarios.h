// The workloads that run on the fake apiserver. Each returns the arena's figures and its own, and
// throws if a namespace stays, an object leaks or nsctl breaks a safety rule. The same arguments
// give the same figures, but for that of memory.
#pragma once

#include <chrono>
#include <map>
#include <string>

#include "arena/simulation.h"

namespace nsctl::bench {

using Figures = std::map<std::string, double>;

// E2e namespaces, by default on the cost model of two cores.
struct Batch {
  int namespaces = 500;
  int extra_secrets_each = 0;
  int unused_crds = 0;
  // Zero deletes them all at once.
  double per_second = 0;
  fake::CostConfig cost = fake::TwoCoreLoopbackCost();
};
Figures SimulateBatch(const Simulated& contender, const Batch& batch);

// The cost model of two cores, with that many, and an etcd whose replies are that late.
fake::CostConfig ControlPlaneCost(int cores, Duration etcd_latency);

// kubernetes/kubernetes#86417: parallel e2e suites on a one-core master with legacy discovery.
// They delete namespaces at random moments. One every 100 s is held by a finalizer for 20
// minutes, and halfway through one test waits for a running pod and its claim to go.
// A namespace's "wait" runs from its deletion to its first pass, and its "work" from there to gone.
struct E2eRun {
  // The default is fitted, so that the stock model's mean wait is the report's.
  double namespaces_per_minute = 166;
  Duration length = std::chrono::hours(1);
};
Figures SimulateE2eRun(const Simulated& contender, const E2eRun& run);

// Namespaces that a finalizer holds for 34 minutes. Requests are counted from the end of minute 4,
// when the first passes are over, through many rechecks.
Figures SimulateStuck(const Simulated& contender, int namespaces, bool may_watch = true);

// nsctl's heap in a burst of e2e namespaces: while all are in their hold, or when the first has
// gone.
Figures WeighBurst(int namespaces, bool in_hold);

}  // namespace nsctl::bench
