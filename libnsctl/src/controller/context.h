// What every part of the core works with. The core reads no clock, socket or
// global but through this, so the same code runs in virtual time.
#pragma once

#include <algorithm>
#include <random>

#include "base/status.h"
#include "kube/api_client.h"
#include "kube/resource.h"
#include "nsctl/config.h"
#include "nsctl/observer.h"

namespace nsctl::core {

using kube::Complete;
using kube::Lane;
using kube::Launch;
using kube::TypeRef;
using text::MessageOf;

struct Context {
  const ControllerConfig& config;
  Clock& clock;
  kube::ApiClient& client;
  Observer& observer;
  std::mt19937_64& random;
};

// The wait after `failures` earlier ones: doubling up to the cap, less up to a half.
inline Duration Backoff(const BackoffConfig& config, int failures, std::mt19937_64& random) {
  Duration delay = config.base;
  for (int i = 0; i < failures && delay < config.max; ++i) delay *= 2;
  delay = std::min(delay, config.max);
  // Not a std distribution, whose results differ between standard libraries.
  return delay - Duration(random() % static_cast<std::uint64_t>(delay.count() / 2 + 1));
}

}  // namespace nsctl::core
