#include "nsctl/explain.h"

#include <algorithm>
#include <set>

#include "base/duration.h"
#include "tools/blockers.h"

namespace nsctl::tools {
namespace {

constexpr std::size_t kNamedObjectsPerCause = 10;

// By name; null for one that does not exist.
using NamespaceObjects = std::map<std::string, Json>;

absl::StatusOr<NamespaceObjects> ReadNamespaces(Session& session,
                                                const std::set<std::string>& names) {
  NamespaceObjects objects;
  if (names.empty()) {
    const absl::Status status =
        session.List({.path = std::string(kube::kNamespacesPath), .metadata_only = false},
                     [&objects](const kube::ObjectMeta& meta, std::string_view json) {
                       if (meta.terminating) objects[meta.name] = ParseJson(json);
                     });
    if (!status.ok()) return Cannot("list namespaces", status);
  }
  for (const std::string& name : names) {
    const absl::StatusOr<Json> object = session.Get(kube::NamespacePath(name));
    if (!object.ok() && !absl::IsNotFound(object.status())) {
      return Cannot("read namespace " + name, object.status());
    }
    objects[name] = object.value_or(Json());
  }
  return objects;
}

}  // namespace
}  // namespace nsctl::tools

absl::StatusOr<std::vector<nsctl::Explanation>> nsctl::Explain(
    const ClusterConfig& cluster, const std::vector<std::string>& namespaces,
    const InspectOptions& options) {
  for (const std::string& name : namespaces) {
    if (absl::Status valid = tools::ValidateNamespaceName(name); !valid.ok()) return valid;
  }
  const auto opened = tools::Session::Open(cluster, options);
  if (!opened.ok()) return opened.status();
  tools::Session& session = **opened;
  const auto objects = tools::ReadNamespaces(session, {namespaces.begin(), namespaces.end()});
  if (!objects.ok()) return objects.status();

  std::vector<Explanation> explanations;
  std::vector<std::string> terminating;
  for (const auto& [name, object] : *objects) {
    Explanation& explanation = explanations.emplace_back(Explanation{.name = name});
    if (object.is_object()) explanation.state = Explanation::State::kActive;
    if (!tools::IsTerminating(object)) continue;
    explanation.state = Explanation::State::kTerminating;
    explanation.deleted_at =
        text::ParseTimestamp(tools::TextAt(object, "/metadata/deletionTimestamp"));
    terminating.push_back(name);
  }
  if (terminating.empty()) return explanations;

  const absl::StatusOr<kube::Discovered> discovered = session.Discover();
  if (!discovered.ok()) return discovered.status();
  const auto inventory =
      tools::TakeInventory(session, *discovered, terminating, tools::kNamedObjectsPerCause);
  tools::ServiceBlockers services(session);
  for (Explanation& explanation : explanations) {
    if (explanation.state != Explanation::State::kTerminating) continue;
    const tools::Json& object = objects->at(explanation.name);
    const tools::Holdings& holdings = inventory.at(explanation.name);
    std::vector<Blocker>& blockers = explanation.blockers;
    services.AddUnreadable(explanation.name, *discovered, holdings, blockers);
    services.AddAdmissionWebhooks(object, holdings, blockers);
    tools::AddContentBlockers(session, explanation.name, holdings, blockers);
    tools::AddNamespaceBlockers(object, blockers);
    std::ranges::stable_sort(blockers, {}, &Blocker::kind);
  }
  return explanations;
}
