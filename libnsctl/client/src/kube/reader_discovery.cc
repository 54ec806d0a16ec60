// The part of Reader that deals with discovery documents.
#include "absl/strings/ascii.h"
#include "kube/document.h"
#include "kube/reader.h"

namespace nsctl::kube {
namespace {

void AddOtherNames(ResourceType& type, std::string_view singular, std::string_view kind,
                   const Field& names) {
  type.kind = kind;
  // Before 1.27, built-in types leave it out.
  type.singular = singular.empty() ? absl::AsciiStrToLower(type.kind) : std::string(singular);
  type.short_names = StringsOf(names["shortNames"]);
}

// What the two forms of discovery spell differently.
struct ResourceEntry {
  std::string_view name;
  bool namespaced = false;
  std::string_view singular;
  std::string_view kind;
};

void AddResource(GroupVersion& version, const Field& resource, const ResourceEntry& entry) {
  if (entry.name.find('/') != std::string_view::npos) return;  // A subresource.
  version.resources.emplace_back(entry.name);
  const auto has = [verbs = resource["verbs"]](std::string_view verb) {
    bool found = false;
    ForEachElement(verbs, [&](const Field& one) { found = found || TextOf(one) == verb; });
    return found;
  };
  if (!has("delete") || (!entry.namespaced && !has("list"))) return;
  std::vector<ResourceType>& types = entry.namespaced ? version.deletable : version.cluster_wide;
  types.push_back({.group = version.group,
                   .version = version.version,
                   .resource = std::string(entry.name),
                   .can_list = has("list"),
                   .can_delete_collection = has("deletecollection")});
  AddOtherNames(types.back(), entry.singular, entry.kind, resource);
}

void AddAggregatedGroup(const Field& group, std::vector<GroupVersion>& versions) {
  ForEachElement(group["versions"], [&](const Field& entry) {
    GroupVersion& version = versions.emplace_back(GroupVersion{
        .group = StringOf(group["metadata"]["name"]), .version = StringOf(entry["version"])});
    if (TextOf(entry["freshness"]) == "Stale" || !IsListOrAbsent(entry["resources"])) {
      version.failure = "stale GroupVersion discovery: " + version.Name();
      return;
    }
    ForEachElement(entry["resources"], [&](const Field& resource) {
      AddResource(version, resource,
                  {TextOf(resource["resource"]), TextOf(resource["scope"]) == "Namespaced",
                   TextOf(resource["singularResource"]), TextOf(resource["responseKind"]["kind"])});
    });
  });
}

void AddLegacyGroup(const Field& group, std::vector<GroupVersion>& versions) {
  const std::string_view preferred = TextOf(group["preferredVersion"]["version"]);
  const auto first = std::ssize(versions);
  ForEachElement(group["versions"], [&](const Field& entry) {
    const std::string_view version = TextOf(entry["version"]);
    versions.insert(
        version == preferred ? versions.begin() + first : versions.end(),
        {.group = StringOf(group["name"]), .version = std::string(version), .needs_fetch = true});
  });
}

bool IsEstablished(const Field& crd) {
  bool established = false;
  ForEachElement(crd["status"]["conditions"], [&](const Field& condition) {
    if (TextOf(condition["type"]) == "Established" && TextOf(condition["status"]) == "True") {
      established = true;
    }
  });
  return established;
}

}  // namespace

absl::StatusOr<std::vector<GroupVersion>> Reader::Groups(std::string_view json) {
  const Document parsed(json);
  const Field& document = parsed.root();
  const std::string_view kind = TextOf(document["kind"]);
  std::vector<GroupVersion> versions;
  if (kind == "APIGroupDiscoveryList" && IsListOrAbsent(document["items"])) {
    ForEachElement(document["items"],
                   [&](const Field& group) { AddAggregatedGroup(group, versions); });
  } else if (kind == "APIGroupList" && IsListOrAbsent(document["groups"])) {
    ForEachElement(document["groups"],
                   [&](const Field& group) { AddLegacyGroup(group, versions); });
  } else if (kind == "APIVersions") {
    for (std::string& version : StringsOf(document["versions"])) {
      versions.push_back({.version = std::move(version), .needs_fetch = true});
    }
  } else {
    return NotA("a discovery document", document);
  }
  return versions;
}

absl::StatusOr<GroupVersion> Reader::Resources(std::string_view json, GroupVersion version) {
  const Document parsed(json);
  const Field& document = parsed.root();
  if (TextOf(document["groupVersion"]).empty() || !IsListOrAbsent(document["resources"])) {
    return NotA("an APIResourceList", document);
  }
  ForEachElement(document["resources"], [&](const Field& resource) {
    AddResource(version, resource,
                {TextOf(resource["name"]), IsTrue(resource["namespaced"]),
                 TextOf(resource["singularName"]), TextOf(resource["kind"])});
  });
  version.needs_fetch = false;
  return version;
}

std::optional<GroupVersion> Reader::AggregatedBy(std::string_view api_service_json) {
  const Document api_service(api_service_json);
  const Field spec = api_service.root()["spec"];
  if (!spec["service"].is_object()) return std::nullopt;
  return GroupVersion{.group = StringOf(spec["group"]), .version = StringOf(spec["version"])};
}

absl::StatusOr<std::vector<ResourceType>> Reader::DefinedBy(std::string_view crd_json) {
  const Document parsed(crd_json);
  const Field& crd = parsed.root();
  const Field spec = crd["spec"];
  if (!spec.is_object()) return NotA("a CustomResourceDefinition", crd);
  std::vector<ResourceType> types;
  if (!IsEstablished(crd) || TextOf(spec["scope"]) != "Namespaced") return types;
  const Field names = spec["names"];
  ForEachElement(spec["versions"], [&](const Field& version) {
    if (!IsTrue(version["served"])) return;
    ResourceType type{.group = StringOf(spec["group"]),
                      .version = StringOf(version["name"]),
                      .resource = StringOf(names["plural"])};
    AddOtherNames(type, TextOf(names["singular"]), TextOf(names["kind"]), names);
    // The storage version needs no conversion webhook.
    types.insert(IsTrue(version["storage"]) ? types.begin() : types.end(), std::move(type));
  });
  return types;
}

}  // namespace nsctl::kube
