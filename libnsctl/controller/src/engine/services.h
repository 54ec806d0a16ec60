// What the work on all namespaces shares. It must outlive that work's Handles.
#pragma once

#include "engine/finalize/reuse_guard.h"
#include "engine/sweep/discovery_cache.h"
#include "engine/sweep/impersonator.h"
#include "engine/sweep/uid_check.h"
#include "kube/label_selector.h"
#include "policy/collection_plan.h"
#include "policy/fence.h"
#include "policy/planner.h"
#include "policy/stall_memory.h"

namespace nsctl::controller {

struct Services {
  Services(Context& its_context, UidCheck::Directory& directory, Notify<> relist)
      : context(its_context),
        planner({context.config.sweep.census, context.config.sweep.planner,
                 context.config.sweep.objects_per_request, context.config.client.request_timeout}),
        stalls(context.config.client.request_timeout),
        discovery(context),
        uid_check(context, writes, selector, directory),
        guard(context, discovery, std::move(relist)) {}

  policy::Haste HasteFor(const kube::NamespaceState& state) const {
    const ControllerConfig& config = context.config;
    if (config.test_cluster) return policy::Haste::kTestCluster;
    const bool is_labelled =
        !config.disposable_selector.empty() && disposable.Matches(state.labels);
    return config.all_disposable || is_labelled ? policy::Haste::kDisposable : policy::Haste::kNone;
  }

  // Whether the user has allowed it to be cleared during its hold.
  bool MayClearEarly(const NamespaceRecord& ns) const {
    return context.config.clear_early || ns.haste == policy::Haste::kDisposable;
  }

  // Whether a namespace could be finalized, and its name reused, before a delete
  // that is sent now lands.
  bool NameMayBeReused(const NamespaceRecord& ns) const {
    return !MayDeleteByName(guard.GroundsOf(ns)) || uid_check.too_slow();
  }

  // The fence cannot tell two lives of a name apart once both are being deleted, so it refuses a
  // deletecollection of these until stock has seen the pods go.
  bool AlwaysGoesByUid(const kube::ResourceType& type) const {
    return context.config.guard_reused_names && policy::MayConfinePods(type);
  }

  // The apiserver converts each object of a deletecollection four times to judge it by the fence,
  // and one that goes by UID once. That pays for a second request only with pods, which are large
  // and are judged at each of their two writes.
  std::int64_t MostByUidUnderFence(const kube::ResourceType& type) const {
    if (!context.config.guard_reused_names) return 0;
    return type.IsPods() ? 2 : 1;
  }

  // Fills in the facts that can change while a collection is being deleted, and makes a plan from
  // them.
  policy::CollectionPlan Plan(const NamespaceRecord& ns, const kube::ResourceType& type,
                              policy::CollectionFacts facts) const {
    facts.name_may_be_reused = NameMayBeReused(ns) || AlwaysGoesByUid(type);
    facts.stalled = stalls.StalledLately(type.Name(), ns.ref.name, context.clock.Now());
    return PlanCollection(type, facts);
  }

  // `done` runs once it is known which user to delete as, and whether deleting by name is safe. The
  // latter comes from a check of the fence that began no earlier than `check_after`. Without that
  // time, what is already known will do.
  Handle AwaitTerms(std::optional<TimePoint> check_after, Done<> done) {
    const auto look = std::make_shared<Handle>();
    Handle review =
        impersonator.AwaitConsent([this, look, check_after, done = std::move(done)]() mutable {
          if (!check_after) return done();
          *look = guard.AwaitCheck(*check_after, std::move(done));
        });
    return Handle([look, review = std::make_shared<Handle>(std::move(review))] { look->Reset(); });
  }

  Context& context;
  // The engine waits only for the replies to finalizes that have left.
  bool winding_down = false;
  WriteQueue writes{context};
  const kube::LabelSelector selector =
      *kube::LabelSelector::Parse(context.config.namespace_selector);
  const kube::LabelSelector disposable =
      *kube::LabelSelector::Parse(context.config.disposable_selector);
  policy::Planner planner;
  policy::StallMemory stalls;
  DiscoveryCache discovery;
  UidCheck uid_check;
  ReuseGuard guard;
  Impersonator impersonator{context.client, context.observer, context.config};
  // Known without discovery.
  const TypeRef pods = std::make_shared<const kube::ResourceType>(
      kube::ResourceType{.version = "v1", .resource = "pods"});
};

}  // namespace nsctl::controller
