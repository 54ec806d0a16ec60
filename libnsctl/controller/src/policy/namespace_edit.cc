#include "policy/namespace_edit.h"

#include <algorithm>

#include "kube/json_fields.h"
#include "policy/object_counts.h"

namespace nsctl::policy {
namespace {

namespace json = boost::json;
using kube::TextAt;

json::object& ObjectAt(json::object& parent, const char* key) {
  json::value& value = parent[key];
  return value.is_object() ? value.get_object() : value.emplace_object();
}

json::array& ArrayAt(json::object& parent, const char* key) {
  json::value& value = parent[key];
  return value.is_array() ? value.get_array() : value.emplace_array();
}

json::value* FindCondition(json::array& conditions, std::string_view type) {
  return std::ranges::find(conditions, type,
                           [](const auto& each) { return TextAt(each, "/type"); });
}

void SetCondition(json::array& stored, const Condition& wanted, const std::string& now) {
  auto* found = FindCondition(stored, wanted.type);
  if (found == stored.end()) found = &stored.emplace_back(json::object{{"type", wanted.type}});
  json::object& condition = found->get_object();
  if (TextAt(*found, "/status") != wanted.status) condition["lastTransitionTime"] = now;
  condition["status"] = wanted.status;
  condition["reason"] = wanted.reason;
  condition["message"] = wanted.message;
}

// Returns whether it removed any.
bool RemoveIf(json::array& names, bool (*unwanted)(std::string_view)) {
  auto* const end = std::remove_if(names.begin(), names.end(), [&](const json::value& name) {
    return unwanted(TextAt(name, ""));
  });
  const bool any = end != names.end();
  names.erase(end, names.end());
  return any;
}

}  // namespace

bool MergeConditions(json::object& ns, const ConditionsEdit& edit, const std::string& now) {
  json::object& status = ObjectAt(ns, "status");
  json::array& stored = ArrayAt(status, "conditions");
  const json::array before = stored;
  for (const Condition& wanted : edit.conditions) {
    if (edit.is_news || FindCondition(stored, wanted.type) == stored.end())
      SetCondition(stored, wanted, now);
  }
  // If another nsctl has announced that it is about to finalize, its condition is never
  // overwritten.
  auto* const standing = FindCondition(stored, kLeftToStockCondition);
  if (standing == stored.end() || TextAt(*standing, "/status") == "True") {
    if (edit.standing) {
      SetCondition(stored, *edit.standing, now);
    } else if (standing != stored.end()) {
      stored.erase(standing);
    }
  }
  const bool changed = stored != before;
  if (changed) status["phase"] = "Terminating";
  return changed;
}

void PutCondition(json::object& ns, const Condition& condition, const std::string& now) {
  json::object& status = ObjectAt(ns, "status");
  SetCondition(ArrayAt(status, "conditions"), condition, now);
  status["phase"] = "Terminating";
}

bool RemoveKubernetesFinalizer(json::object& ns, bool test_cluster) {
  json::object& metadata = ObjectAt(ns, "metadata");
  // No garbage collector runs there to end a deletion in the foreground.
  if (test_cluster && metadata.contains("finalizers")) {
    RemoveIf(ArrayAt(metadata, "finalizers"), IsBuiltInFinalizer);
  }
  return RemoveIf(ArrayAt(ObjectAt(ns, "spec"), "finalizers"),
                  [](std::string_view name) { return name == kube::kKubernetesFinalizer; });
}

}  // namespace nsctl::policy
