// Catalog's discovery documents.
#include <fmt/format.h>

#include "absl/strings/ascii.h"
#include "types/catalog.h"

namespace nsctl::fake {
namespace {

json::array VerbsOf(const Type& type) {
  json::array verbs;
  for (const Verb verb : {Verb::kCreate, Verb::kDelete, Verb::kDeleteCollection, Verb::kGet,
                          Verb::kList, Verb::kPatch, Verb::kUpdate, Verb::kWatch}) {
    if (type.Allows(verb)) verbs.emplace_back(VerbName(verb));
  }
  return verbs;
}

std::vector<std::pair<std::string, json::array>> SubresourcesOf(const Type& type) {
  std::vector<std::pair<std::string, json::array>> subresources;
  if (type.Is("namespaces")) subresources.emplace_back("finalize", json::array{"update"});
  if (type.has_status) subresources.emplace_back("status", json::array{"get", "patch", "update"});
  return subresources;
}

std::string SingularOf(const Type& type) {
  return type.singular.empty() ? absl::AsciiStrToLower(type.kind) : type.singular;
}

json::object AggregatedResource(const Type& type) {
  const json::object kind{{"group", ""}, {"version", ""}, {"kind", type.kind}};
  json::object resource{{"resource", type.plural},
                        {"responseKind", kind},
                        {"scope", type.namespaced ? "Namespaced" : "Cluster"},
                        {"singularResource", SingularOf(type)},
                        {"verbs", VerbsOf(type)}};
  SetTexts(resource, "shortNames", type.short_names);
  json::array subresources;
  for (const auto& [name, verbs] : SubresourcesOf(type)) {
    subresources.push_back(
        json::object{{"subresource", name}, {"responseKind", kind}, {"verbs", verbs}});
  }
  if (!subresources.empty()) resource["subresources"] = std::move(subresources);
  return resource;
}

json::object AggregatedVersion(const std::string& name, const Catalog::Version& version) {
  json::object entry{{"version", name}, {"freshness", version.down ? "Stale" : "Current"}};
  if (version.down) return entry;
  json::array& resources = entry["resources"].emplace_array();
  for (const auto& [plural, type] : version.types) {
    if (type->listed) resources.push_back(AggregatedResource(*type));
  }
  return entry;
}

}  // namespace

const Answer& Catalog::AggregatedDocument(bool core) const {
  const auto [cached, is_new] = aggregated_documents_.try_emplace(core);
  Answer& answer = cached->second;
  if (!is_new) return answer;

  json::object document{{"kind", "APIGroupDiscoveryList"},
                        {"apiVersion", "apidiscovery.k8s.io/v2"},
                        {"metadata", json::object()}};
  json::array& items = document["items"].emplace_array();
  for (const auto& [group, versions] : groups_) {
    if (group.empty() != core) continue;
    json::array entries;
    for (const std::string& name : VersionsOf(group)) {
      if (versions.at(name).listed()) entries.push_back(AggregatedVersion(name, versions.at(name)));
    }
    if (entries.empty()) continue;
    json::object item;
    json::object& metadata = Child(item, "metadata");
    if (!core) metadata["name"] = group;
    item["versions"] = std::move(entries);
    items.push_back(std::move(item));
  }
  answer.body = json::serialize(document);
  answer.head = {
      .status = 200,
      .content_type = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList",
      .etag = fmt::format("\"{:016X}\"", std::hash<std::string>()(answer.body))};
  return answer;
}

json::object Catalog::Group(std::string_view group) const {
  json::array versions;
  for (const std::string& name : VersionsOf(group)) {
    if (!FindVersion(group, name)->listed()) continue;
    versions.push_back(
        json::object{{"groupVersion", GroupVersion(group, name)}, {"version", name}});
  }
  if (versions.empty()) return {};
  return {{"name", group}, {"versions", versions}, {"preferredVersion", versions.front()}};
}

json::object Catalog::GroupList() const {
  json::array groups;
  for (const auto& [name, versions] : groups_) {
    json::object group = Group(name);
    if (!name.empty() && !group.empty()) groups.push_back(std::move(group));
  }
  return {{"kind", "APIGroupList"}, {"apiVersion", "v1"}, {"groups", groups}};
}

json::object Catalog::ResourceList(std::string_view group, std::string_view version) const {
  json::array resources;
  for (const auto& [plural, type] : FindVersion(group, version)->types) {
    if (!type->listed) continue;
    json::object resource{{"name", plural},
                          {"singularName", SingularOf(*type)},
                          {"namespaced", type->namespaced},
                          {"kind", type->kind},
                          {"verbs", VerbsOf(*type)}};
    SetTexts(resource, "shortNames", type->short_names);
    resources.push_back(std::move(resource));
    for (const auto& [name, verbs] : SubresourcesOf(*type)) {
      resources.push_back(json::object{{"name", plural + "/" + name},
                                       {"singularName", ""},
                                       {"namespaced", type->namespaced},
                                       {"kind", type->kind},
                                       {"verbs", verbs}});
    }
  }
  return {{"kind", "APIResourceList"},
          {"apiVersion", "v1"},
          {"groupVersion", GroupVersion(group, version)},
          {"resources", resources}};
}

}  // namespace nsctl::fake
