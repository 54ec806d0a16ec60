// The workloads that run on the fake apiserver. The same arguments give the same requests and
// virtual times.
#pragma once

#include <chrono>
#include <cstdint>

#include "simulated/rig.h"

namespace nsctl::bench {

// E2e namespaces on the cost model of two cores.
struct Batch {
  int namespaces = 500;
  int extra_secrets_each = 0;
  int unused_crds = 0;
  // Zero deletes them all at once.
  double per_second = 0;
};
Measured SimulateBatch(const Entrant& entrant, const Batch& batch);

// kubernetes/kubernetes#86417: parallel e2e suites on a one-core master with legacy discovery.
// They delete namespaces at random moments. One every 100 s is held by a finalizer for 20
// minutes, and halfway through one test waits for a running pod and its claim to go.
struct E2eRun {
  // The default is fitted, so that the stock model's mean lag is the report's.
  double namespaces_per_minute = 166;
  Duration length = std::chrono::hours(1);
};
struct E2eRunMeasured {
  Measured all;
  double pod_and_claim_seconds = 0;
  // The controller's heap, once every namespace has gone.
  std::int64_t heap_bytes = 0;
};
E2eRunMeasured SimulateE2eRun(const Entrant& entrant, const E2eRun& run);

// Namespaces that a finalizer holds for 34 minutes.
struct StuckMeasured {
  // From the end of minute 4, when the first passes are over, through many rechecks.
  double requests_per_minute = 0;
  double release_seconds = 0;
};
StuckMeasured SimulateStuck(const Entrant& entrant, int namespaces, bool may_watch = true);

// nsctl's heap bytes with this many namespaces in their hold.
std::int64_t WeighQueue(int namespaces);

// The same in the thick of a burst of e2e namespaces, when the first has gone.
std::int64_t WeighSweep(int namespaces);

}  // namespace nsctl::bench
