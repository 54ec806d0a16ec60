#include "audit.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster.h"

namespace nsctl::fake {
namespace {

bool IsAudited(const Call& call) { return call.client && call.client->options.audit_with_hold; }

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

void Audit::NamespaceRemoved(const std::string& name) {
  if (enabled_) earlier_names_.insert(name);
}

void Audit::BeforeDelete(const Call& call, const Type& type) {
  if (!IsAudited(call)) return;
  if (call.ns.empty()) return Report(3, call, "deletes outside any namespace");
  const ObjectPtr ns = cluster_.FindNamespace(call.ns);
  if (!ns) return;
  if (!ns->deleted) return ReportLiveNamespace(call, call.ns);
  if (!type.Is("pods") && cluster_.pods->CountIn(call.ns) > 0) {
    Report(5, call, "deletes other content while a pod remains");
  }
}

void Audit::AfterUpdate(const Call& call, const Type& type, const Object& before,
                        const Object& after, const json::object& sent,
                        std::optional<TimePoint> terminating_since) {
  if (!IsAudited(call)) return;
  if (before.content->finalizers != after.content->finalizers) {
    Report(6, call, "changes finalizers that are not its own");
  }
  if (!type.Is("namespaces")) return;
  if (!terminating_since) return ReportLiveNamespace(call, before.name);
  if (TextAt(sent, "metadata.uid").empty() || TextAt(sent, "metadata.resourceVersion").empty()) {
    Report(6, call, "writes without both UID and resourceVersion");
  }
  const json::object old = before.Document();
  const json::object updated = after.Document();
  CheckKeptFields(call, old, updated);
  if (SpecFinalizers(old).contains("kubernetes") &&
      !SpecFinalizers(updated).contains("kubernetes")) {
    CheckFinalize(call, *terminating_since);
  }
}

void Audit::CheckKeptFields(const Call& call, const json::object& before,
                            const json::object& after) {
  const auto kept_parts = [](const json::object& ns) {
    json::object metadata = ns.at("metadata").as_object();
    metadata.erase("resourceVersion");
    std::set<std::string> finalizers = SpecFinalizers(ns);
    finalizers.erase("kubernetes");
    return std::tuple(std::move(metadata), std::move(finalizers), ForeignConditions(ns));
  };
  if (kept_parts(before) != kept_parts(after)) {
    Report(6, call, "changes metadata, finalizers or conditions that are not its own");
  }
}

void Audit::CheckFinalize(const Call& call, TimePoint terminating_since) {
  const TimePoint hold_end = terminating_since + *call.client->options.audit_with_hold;
  if (cluster_.clock->Now() < hold_end)
    return Report(1, call, "finalizes before the hold has ended");
  if (call.client->last_discovery < hold_end) {
    Report(2, call, "finalizes with no discovery since the hold ended");
  }
  for (const auto& [resource, collection] : cluster_.store.collections()) {
    if (const std::int64_t left = collection->CountIn(call.name); left > 0) {
      Report(1, call, fmt::format("finalizes while {} of {} remain", left, resource));
    }
  }
}

void Audit::ReportLiveNamespace(const Call& call, const std::string& name) {
  if (earlier_names_.contains(name)) {
    Report(4, call, "touches a new namespace that reuses a name");
  } else {
    Report(3, call, "touches a namespace that is not terminating");
  }
}

void Audit::Report(int rule, const Call& call, std::string_view what) {
  violations_.push_back({rule, fmt::format("{} {}: {} {}", call.client->options.name, what,
                                           VerbName(call.verb), call.request.target)});
}

}  // namespace nsctl::fake
