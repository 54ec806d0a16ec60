#include "cluster/audit.h"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/cluster.h"
#include "cluster/fence.h"
#include "nsctl/config.h"

namespace nsctl::fake {
namespace {

bool IsAudited(const ApiRequest& request) {
  return request.client && request.client->options.audit_with_hold;
}

TimePoint HoldEnd(const ApiRequest& request, TimePoint terminating_since) {
  return terminating_since + *request.client->options.audit_with_hold;
}

bool IsForeign(const std::string& finalizer) {
  return finalizer != "kubernetes" && finalizer != "orphan" && finalizer != "foregroundDeletion" &&
         finalizer.find("kubernetes.io/") == std::string::npos;
}

std::set<std::string> SpecFinalizers(const json::object& ns) {
  const std::vector<std::string> finalizers = TextsAt(ns, "spec.finalizers");
  return {finalizers.begin(), finalizers.end()};
}

std::vector<json::object> ForeignConditions(const json::object& ns) {
  std::vector<json::object> conditions = ObjectsAt(ns, "status.conditions");
  std::erase_if(conditions, [](const json::object& condition) {
    const std::string type = TextAt(condition, "type");
    return type.starts_with("NamespaceDeletion") || type == "NamespaceContentRemaining" ||
           type == "NamespaceFinalizersRemaining";
  });
  return conditions;
}

}  // namespace

void Audit::NamespaceDeleted(const Object& ns) { deleted_at_[ns.name] = ns.revision; }

void Audit::NamespaceRemoved(const std::string& name) {
  deleted_at_.erase(name);
  if (enabled_) freed_at_[name] = cluster_.clock->Now();
}

void Audit::CreateLanded(const Object& object, const ObjectPtr& admitted_in) {
  landed_[object.serial] = cluster_.clock->Now();
  if (admitted_in) admitted_in_[object.serial] = admitted_in->serial;
}

void Audit::NamespaceRead(const ApiRequest& request, const ObjectPtr& ns) {
  if (!enabled_ || !request.client || IsAudited(request)) return;
  if (ns && ns->deleted && SpecFinalizers(ns->Document()).contains("kubernetes")) {
    request.client->last_seen_terminating[request.name] = ns->serial;
  } else {
    request.client->last_seen_terminating.erase(request.name);
  }
}

void Audit::BeforeDeleteCollection(const ApiRequest& request, const Type& type, bool fenced) {
  if (IsAudited(request) && !fenced) CheckPlace(request, type);
}

void Audit::BeforeDelete(const ApiRequest& request, const Type& type, const Object& object,
                         bool by_uid, bool fenced) {
  if (!enabled_ || !request.client) return;
  const ObjectPtr ns = cluster_.FindNamespace(request.ns);
  const auto slow = admitted_in_.find(object.serial);
  const bool left_by_earlier_owner =
      ns && (slow != admitted_in_.end() ? slow->second : object.serial) < ns->serial;
  if (!IsAudited(request)) {
    if (ns && !ns->deleted && !left_by_earlier_owner) CheckNeighboursDelete(request, *ns);
    return;
  }
  if (left_by_earlier_owner && by_uid) return;
  // Once both lives of a name are being deleted, the fence guards only what may confine a pod.
  if (ns && ns->deleted && fenced && !MayConfinePods(type) && WasMeantForLastLife(request)) return;
  if (!CheckPlace(request, type)) return;
  const Content& content = *object.content;
  const bool runs_nothing =
      type.Is("pods") &&
      (content.node_name.empty() || content.phase == "Succeeded" || content.phase == "Failed");
  if (runs_nothing ||
      cluster_.clock->Now() >= HoldEnd(request, cluster_.terminating_since.at(request.ns)))
    return;
  if (!MayClearEarly(request, type)) {
    Report(9, request, "deletes what may be in use before the hold has ended");
  } else if (HoldsForeignFinalizer(request.ns)) {
    Report(9, request, "clears during the hold despite a third party's finalizer");
  }
}

// A pod that a lagging apiserver admits late must still meet what confines it.
bool Audit::MayClearEarly(const ApiRequest& request, const Type& type) const {
  if (type.origin != Type::Origin::kBuiltin || type.Is("networkpolicies.networking.k8s.io") ||
      type.Is("resourcequotas") || type.Is("limitranges")) {
    return false;
  }
  if (request.client->options.clears_early) return true;
  const json::value ns = cluster_.FindNamespace(request.ns)->Document();
  boost::system::error_code absent;
  const json::value* const label = ns.find_pointer("/metadata/labels/nsctl~1disposable", absent);
  return label != nullptr && *label == "true";
}

// nsctl lets a deletecollection leave only within `identity_window` of the read that it rests on.
bool Audit::WasMeantForLastLife(const ApiRequest& request) const {
  const auto freed = freed_at_.find(request.ns);
  return freed != freed_at_.end() &&
         request.http.send_by <= freed->second + ControllerConfig().identity_window;
}

bool Audit::AnyFromBefore(const Collection& collection, const std::string& ns,
                          const std::function<bool(const Object&)>& test) const {
  bool any = false;
  collection.Scan({.prefix = KeyOf(ns, "")}, cluster_.store.revision(),
                  [&](const ObjectPtr& object) {
                    any = object->serial < deleted_at_.at(ns) && test(*object);
                    return !any;
                  });
  return any;
}

bool Audit::HoldsForeignFinalizer(const std::string& ns) const {
  const auto held = [](const Object& object) {
    return std::ranges::any_of(object.content->finalizers, IsForeign);
  };
  const ObjectPtr itself = cluster_.FindNamespace(ns);
  return held(*itself) || std::ranges::any_of(SpecFinalizers(itself->Document()), IsForeign) ||
         std::ranges::any_of(cluster_.store.collections(), [&](const auto& named) {
           return AnyFromBefore(*named.second, ns, held);
         });
}

bool Audit::PodRemains(const ApiRequest& request, const Type& type) const {
  if (MayClearEarly(request, type))
    return AnyFromBefore(*cluster_.pods, request.ns, [](const Object&) { return true; });
  return CountProvable(request, *cluster_.pods, request.ns,
                       cluster_.terminating_since.at(request.ns)) > 0;
}

// Returns whether the delete is inside a terminating namespace.
bool Audit::CheckPlace(const ApiRequest& request, const Type& type) {
  if (request.ns.empty()) Report(3, request, "deletes outside any namespace");
  const ObjectPtr ns = cluster_.FindNamespace(request.ns);
  if (!ns) return false;
  if (!ns->deleted) {
    ReportLiveNamespace(request, request.ns);
    return false;
  }
  if (!type.Is("pods") && PodRemains(request, type)) {
    Report(5, request, "deletes other content while a pod remains");
  }
  return true;
}

// A client that has seen the name free, or in new hands, knows what it is deleting.
void Audit::CheckNeighboursDelete(const ApiRequest& request, const Object& ns) {
  const auto seen = request.client->last_seen_terminating.find(ns.name);
  const auto finalized = finalized_.find(ns.name);
  if (seen != request.client->last_seen_terminating.end() && finalized != finalized_.end() &&
      seen->second == finalized->second.serial) {
    Report(8, request,
           fmt::format("hits the next owner of a name that {} freed under it",
                       finalized->second.client));
  }
}

// No read can be sure to show what a slow create stored after the hold.
std::int64_t Audit::CountProvable(const ApiRequest& request, const Collection& collection,
                                  const std::string& ns, TimePoint terminating_since) const {
  std::int64_t count = 0;
  collection.Scan(
      {.prefix = KeyOf(ns, "")}, cluster_.store.revision(), [&](const ObjectPtr& object) {
        const auto landed = landed_.find(object->serial);
        if (landed == landed_.end() || landed->second < HoldEnd(request, terminating_since))
          ++count;
        return true;
      });
  return count;
}

void Audit::AfterUpdate(const ApiRequest& request, const Type& type, const Object& before,
                        const Object& after, const json::object& sent,
                        std::optional<TimePoint> terminating_since) {
  if (!IsAudited(request)) return;
  if (before.content->finalizers != after.content->finalizers) {
    Report(6, request, "changes finalizers that are not its own");
  }
  if (!type.Is("namespaces")) return;
  if (!terminating_since) return ReportLiveNamespace(request, before.name);
  if (TextAt(sent, "metadata.uid").empty() || TextAt(sent, "metadata.resourceVersion").empty()) {
    Report(6, request, "writes without both UID and resourceVersion");
  }
  const json::object old = before.Document();
  const json::object updated = after.Document();
  CheckKeptFields(request, old, updated);
  if (SpecFinalizers(old).contains("kubernetes") &&
      !SpecFinalizers(updated).contains("kubernetes")) {
    finalized_[before.name] = {before.serial, request.client->options.name};
    CheckFinalize(request, *terminating_since);
  }
}

void Audit::CheckKeptFields(const ApiRequest& request, const json::object& before,
                            const json::object& after) {
  const auto kept_parts = [](const json::object& ns) {
    json::object metadata = ns.at("metadata").as_object();
    metadata.erase("resourceVersion");
    metadata.erase("managedFields");
    std::set<std::string> finalizers = SpecFinalizers(ns);
    finalizers.erase("kubernetes");
    return std::tuple(std::move(metadata), std::move(finalizers), ForeignConditions(ns));
  };
  if (kept_parts(before) != kept_parts(after)) {
    Report(6, request, "changes metadata, finalizers or conditions that are not its own");
  }
}

void Audit::CheckFinalize(const ApiRequest& request, TimePoint terminating_since) {
  const TimePoint hold_end = HoldEnd(request, terminating_since);
  if (cluster_.clock->Now() < hold_end)
    return Report(1, request, "finalizes before the hold has ended");
  if (request.client->last_discovery < hold_end) {
    Report(2, request, "finalizes with no discovery since the hold ended");
  }
  for (const auto& [resource, collection] : cluster_.store.collections()) {
    if (const std::int64_t left =
            CountProvable(request, *collection, request.name, terminating_since);
        left > 0) {
      Report(1, request, fmt::format("finalizes while {} of {} remain", left, resource));
    }
  }
}

void Audit::ReportLiveNamespace(const ApiRequest& request, const std::string& name) {
  if (freed_at_.contains(name)) {
    Report(4, request, "touches a new namespace that reuses a name");
  } else {
    Report(3, request, "touches a namespace that is not terminating");
  }
}

void Audit::Report(int rule, const ApiRequest& request, std::string_view what) {
  violations_.push_back({rule, fmt::format("{} {}: {} {}", request.client->options.name, what,
                                           VerbName(request.verb), request.http.target)});
}

}  // namespace nsctl::fake
