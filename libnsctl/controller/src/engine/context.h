// What every part of the controller works with. It reads no clock, socket or
// global but through this, so the same code runs in virtual time.
#pragma once

#include <random>

#include "base/backoff.h"
#include "base/callback.h"
#include "base/status.h"
#include "kube/api_client.h"
#include "nsctl/config.h"
#include "nsctl/observer.h"
#include "policy/snapshot.h"

namespace nsctl::controller {

using kube::Lane;
using kube::Launch;
using kube::Priority;
using kube::TypeRef;
using policy::Snapshot;
using policy::SnapshotRef;
using policy::TypeId;
using text::MessageOf;

struct Context {
  const ControllerConfig& config;
  Clock& clock;
  kube::ApiClient& client;
  Observer& observer;
  std::mt19937_64& random;
  kube::RateLimiter& limiter = client.limiter();
};

}  // namespace nsctl::controller
