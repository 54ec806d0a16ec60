#include "cluster/fence.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/api_request.h"
#include "cluster/cluster.h"

namespace nsctl::fake {
namespace {

constexpr std::string_view kFenceName = "nsctl-fence";

// As this client's apiserver has it in its cache; a namespace that is not there is read afresh.
ObjectPtr CachedNamespace(const Cluster& cluster, const ApiRequest& request,
                          const std::string& name) {
  const ObjectPtr current = cluster.FindNamespace(name);
  const TimePoint horizon = cluster.clock->Now() - request.client->options.namespace_cache_lag;
  ObjectPtr cached = current;
  const auto& history = cluster.namespaces->history;
  for (auto change = history.rbegin(); change != history.rend() && change->time > horizon;
       ++change) {
    if (change->latest().name == name) cached = change->before;
  }
  return cached ? cached : current;
}

// The errors of the last pass, if it had any.
std::string RecordedFailure(const Object& ns) {
  for (const auto& condition : ObjectsAt(ns.Document(), "status.conditions")) {
    if (TextAt(condition, "type") == "NamespaceDeletionContentFailure" &&
        TextAt(condition, "status") == "True") {
      return TextAt(condition, "message");
    }
  }
  return {};
}

// Null if the fence lets the delete pass.
const char* RefusalOf(const Object& ns, const Type& type, const Object& object, bool marked) {
  if (!ns.deleted) return "a sweep may delete only in a namespace that is being deleted";
  const auto records = [&ns](const char* words) {
    return RecordedFailure(ns).find(words) != std::string::npos;
  };
  const auto as_written = [](WallTime time) {
    return std::chrono::floor<std::chrono::seconds>(time);
  };
  if (as_written(object.created) >= as_written(*ns.deleted) + std::chrono::seconds(3) &&
      (marked || !records("the object is younger than the namespace"))) {
    return "the object is younger than the namespace's deletion";
  }

  if (MayConfinePods(type) && !object.deleted &&
      (RecordedFailure(ns).empty() || records(" pods \"") || records(" pods: ") ||
       records(" /v1, Resource=pods"))) {
    return "it may confine a pod, so it goes in the pass after the last pod has gone";
  }
  return nullptr;
}

}  // namespace

bool MayConfinePods(const Type& type) {
  return type.origin != Type::Origin::kBuiltin || type.Is("networkpolicies.networking.k8s.io");
}

bool FenceApplies(const Cluster& cluster, const ApiRequest& request, const Type& type,
                  const DeleteOptions& options) {
  if (!request.client || !type.namespaced || !options.uid.empty()) return false;
  const bool as_stock = request.client->options.name == "stock" || !request.http.as_user.empty();
  const bool marked = options.empty_preconditions && request.verb == Verb::kDeleteCollection;
  const auto is_installed = [&cluster](const char* plural) {
    return cluster.FindType(ResourceName("admissionregistration.k8s.io", plural))
               ->collection->Find({}, kFenceName) != nullptr;
  };
  return (as_stock || marked) && is_installed("validatingadmissionpolicies") &&
         is_installed("validatingadmissionpolicybindings");
}

void EnforceFence(const Cluster& cluster, const ApiRequest& request, const Type& type,
                  const Object& object, const DeleteOptions& options) {
  if (!FenceApplies(cluster, request, type, options)) return;
  const ObjectPtr ns = CachedNamespace(cluster, request, object.ns);
  const char* const refusal =
      ns ? RefusalOf(*ns, type, object, options.empty_preconditions) : nullptr;
  if (refusal == nullptr) return;
  throw Forbidden(
      type.resource(), object.name,
      fmt::format("ValidatingAdmissionPolicy '{0}' with binding '{0}' denied request: {1}",
                  kFenceName, refusal));
}

}  // namespace nsctl::fake
