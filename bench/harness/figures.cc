#include "harness/figures.h"

#include <cmath>

#include "common/statistics.h"

namespace nsctl::bench {

Result::Run SummarizeRun(const std::string& contender, const Timings& timings, int namespaces) {
  Result::Run run{.contender = contender, .gone_after = timings.gone_after};
  const auto set = [&](const char* name, auto value) {
    run.figures[name] = std::round(static_cast<double>(value) * 1e6) / 1e6;
  };
  set("unfinished_namespaces", namespaces - std::ssize(timings.lifetimes));
  if (timings.leaked_objects) set("leaked_objects", *timings.leaked_objects);
  if (std::ssize(timings.lifetimes) < namespaces) return run;

  const Summary lag = Summarize(timings.lifetimes);
  set("seconds", timings.gone_after.back());
  set("namespaces_per_second", namespaces / timings.gone_after.back());
  set("lag_p50_seconds", lag.median);
  set("lag_p90_seconds", lag.p90);
  set("lag_p99_seconds", lag.p99);
  set("lag_max_seconds", lag.max);
  if (timings.requests) {
    set("requests", *timings.requests);
    set("requests_per_namespace", static_cast<double>(*timings.requests) / namespaces);
  }
  return run;
}

}  // namespace nsctl::bench
