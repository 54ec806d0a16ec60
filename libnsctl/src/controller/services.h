// What the work on all namespaces shares. It must outlive that work's Handles.
#pragma once

#include "controller/read/discovery_cache.h"
#include "controller/write/identity.h"
#include "controller/write/reuse_guard.h"
#include "controller/write/scheduler.h"
#include "policy/planner.h"
#include "policy/stall_memory.h"

namespace nsctl::controller {

struct Services {
  Services(Context& its_context, IdentityCheck::Directory& directory, Notify<> relist)
      : context(its_context),
        planner({context.config.sweep.census, context.config.sweep.planner,
                 context.config.sweep.objects_per_request, context.config.client.request_timeout}),
        stalls(context.config.client.request_timeout),
        discovery(context),
        scheduler(context),
        identity(context, directory, scheduler),
        guard(context, discovery, std::move(relist)) {}

  // Whether a namespace could be finalized, and its name reused, before a delete
  // that is sent now lands.
  bool NamesMayChangeHands() const { return guard.OthersMayFinalize() || identity.too_slow(); }

  Context& context;
  policy::Planner planner;
  policy::StallMemory stalls;
  DiscoveryCache discovery;
  Scheduler scheduler;
  IdentityCheck identity;
  ReuseGuard guard;
};

}  // namespace nsctl::controller
