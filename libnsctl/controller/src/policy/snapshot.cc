#include "policy/snapshot.h"

#include <algorithm>
#include <array>
#include <map>

#include "kube/type_names.h"

namespace nsctl::policy {
namespace {

// Every delete waits for the answer about pods. The others are what most namespaces contain: the
// apiserver can take 100 ms from one consistent read of a type to the next, so an early census
// means an early proof.
constexpr std::array kReadFirst = {"pods",
                                   "configmaps",
                                   "serviceaccounts",
                                   "secrets",
                                   "services",
                                   "deployments.apps",
                                   "replicasets.apps",
                                   "rolebindings.rbac.authorization.k8s.io",
                                   "roles.rbac.authorization.k8s.io"};

// During the hold a lagging apiserver may still admit a pod. So what confines pods is not here
// (network policies, quotas, limit ranges), nor is any type whose meaning we do not know.
constexpr std::array kClearedEarly = {"configmaps",
                                      "controllerrevisions.apps",
                                      "cronjobs.batch",
                                      "daemonsets.apps",
                                      "deployments.apps",
                                      "endpoints",
                                      "endpointslices.discovery.k8s.io",
                                      "events",
                                      "horizontalpodautoscalers.autoscaling",
                                      "ingresses.networking.k8s.io",
                                      "jobs.batch",
                                      "leases.coordination.k8s.io",
                                      "persistentvolumeclaims",
                                      "poddisruptionbudgets.policy",
                                      "pods",
                                      "podtemplates",
                                      "replicasets.apps",
                                      "replicationcontrollers",
                                      "rolebindings.rbac.authorization.k8s.io",
                                      "roles.rbac.authorization.k8s.io",
                                      "secrets",
                                      "serviceaccounts",
                                      "services",
                                      "statefulsets.apps"};

void LinkEvents(std::vector<SweptType>& types) {
  const auto events = std::ranges::find(types, "events", &SweptType::name);
  const auto alias = std::ranges::find(types, "events.events.k8s.io", &SweptType::name);
  if (events == types.end() || alias == types.end()) return;
  if (!events->counted || !alias->counted || alias->leads) return;
  events->alias = static_cast<TypeId>(alias - types.begin());
  alias->is_alias = true;
}

}  // namespace

Snapshot Snapshot::Of(kube::Discovered found, bool census, const std::vector<std::string>& order,
                      const std::vector<std::string>& before_pods) {
  Snapshot snapshot{.found = std::move(found)};
  const auto resolve = [&snapshot](const std::string& entry) {
    std::vector<kube::TypeRef> named = kube::ResolveTypeName(snapshot.found, entry);
    if (named.empty()) snapshot.unmatched_names.push_back(entry);
    return named;
  };
  for (const std::string& entry : before_pods) {
    for (const kube::TypeRef& type : resolve(entry)) {
      if (!type->IsPods()) snapshot.before_pods.push_back(type);
    }
  }
  std::map<std::string, int> tiers = {{"pods", 0}};
  int next_tier = 1;
  for (const std::string& entry : order) {
    for (const kube::TypeRef& type : resolve(entry)) tiers.emplace(type->Name(), next_tier);
    ++next_tier;
  }
  const auto add = [&](const std::string& name, const kube::TypeRef& type) {
    const auto tier = tiers.find(name);
    snapshot.types.push_back(
        {.type = type,
         .name = name,
         .tier = tier == tiers.end() ? next_tier : tier->second,
         .leads = tier != tiers.end(),
         // An aggregated API's lists may be virtual.
         .counted = census && type->can_list && !type->aggregated,
         .clears_early = !type->aggregated && std::ranges::count(kClearedEarly, name) > 0});
  };
  const auto& types = snapshot.found.types;
  for (const char* name : kReadFirst) {
    if (const auto type = types.find(name); type != types.end()) add(name, type->second);
  }
  for (const auto& [name, type] : types) {
    const bool reachable = type->can_list || type->can_delete_collection;
    if (reachable && std::ranges::find(kReadFirst, name) == kReadFirst.end()) add(name, type);
  }
  LinkEvents(snapshot.types);
  return snapshot;
}

bool Snapshot::Covers(const Snapshot& later) const {
  return later.DeadApis().empty() &&
         std::ranges::all_of(later.found.types,
                             [this](const auto& type) { return found.types.contains(type.first); });
}

std::vector<std::string> Snapshot::DeadApis() const {
  std::vector<std::string> names = found.unparsable;
  for (const kube::FailedGroup& group : found.failed) names.push_back(group.group_version);
  return names;
}

}  // namespace nsctl::policy
