// The widest that the window of requests may be, short of overload.
#pragma once

#include <algorithm>

#include "kube/steering.h"
#include "nsctl/config.h"

namespace nsctl::kube {

// Below the first window only quick writes are steered. They are what keeps the apiserver's
// cores busy; reads often just wait for its cache, and long requests have their own shares.
inline int Ceiling(const ClientConfig& config, int steered = kFirstWindow) {
  if (config.adaptive_concurrency) {
    return std::min(config.max_in_flight, std::max(kFirstWindow, steered));
  }
  return config.max_in_flight == ClientConfig().max_in_flight ? kFirstWindow : config.max_in_flight;
}

}  // namespace nsctl::kube
