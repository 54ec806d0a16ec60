// The settings of kube-controller-manager's namespace controller, and the four remedies that
// kubernetes/kubernetes#86417 proposes for it.
#pragma once

#include <chrono>

#include "nsctl/connection.h"

namespace nsctl::bench {

struct StockConfig {
  Duration hold = std::chrono::seconds(5);

  // Remedy 1: passes share a discovery result for this long.
  Duration discovery_reuse{};

  // Remedy 2: more of these.
  int workers = 10;
  double qps = 400;
  int burst = 3000;

  // Remedy 3: types that one pass works on at once.
  int parallel_types = 1;

  // Remedy 4: a namespace with content left backs off as one that failed does, and further,
  // instead of coming back at a fixed interval.
  bool back_off_when_content_remains = false;
  Duration backoff_max = std::chrono::seconds(60);

  // Each pass takes the types in another order, as the real one does. That matters to how long its
  // lists wait for the apiserver's caches.
  bool shuffles_types = false;

  StockConfig& ReuseDiscovery() {
    discovery_reuse = std::chrono::seconds(30);
    return *this;
  }
  // What --concurrent-namespace-syncs=50 --kube-api-qps=1000 --kube-api-burst=2000 give.
  StockConfig& AddWorkers() {
    workers = 50;
    qps = 20000;
    burst = 200000;
    return *this;
  }
  StockConfig& DeleteInParallel() {
    parallel_types = 8;
    return *this;
  }
  StockConfig& BackOffFurther() {
    back_off_when_content_remains = true;
    backoff_max = std::chrono::minutes(5);
    return *this;
  }
};

}  // namespace nsctl::bench
