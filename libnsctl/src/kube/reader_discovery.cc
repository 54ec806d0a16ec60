// The part of Reader that deals with discovery documents.
#include <algorithm>

#include "absl/strings/ascii.h"
#include "kube/reader_fields.h"

namespace nsctl::kube {
namespace {

void AddOtherNames(ResourceType& type, std::string_view singular, std::string_view kind,
                   const Json& names) {
  type.kind = kind;
  // Before 1.27, built-in types leave it out.
  type.singular = singular.empty() ? absl::AsciiStrToLower(type.kind) : std::string(singular);
  type.short_names = TextsAt(names, "/shortNames");
}

// What the two forms of discovery spell differently.
struct ResourceEntry {
  std::string_view name;
  bool namespaced = false;
  std::string_view singular;
  std::string_view kind;
};

void AddResource(GroupVersion& version, const Json& resource, const ResourceEntry& entry) {
  if (entry.name.find('/') != std::string_view::npos) return;  // A subresource.
  version.resources.emplace_back(entry.name);
  const auto has = [verbs = ItemsAt(resource, "/verbs")](std::string_view verb) {
    return std::ranges::any_of(
        verbs, [verb](const Json& one) { return one.is_string() && one.get_string() == verb; });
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

void AddAggregatedGroup(const Json& group, std::vector<GroupVersion>& versions) {
  for (const Json& entry : ItemsAt(group, "/versions")) {
    GroupVersion version{.group = TextAt(group, "/metadata/name"),
                         .version = TextAt(entry, "/version")};
    if (TextOf(entry, "freshness") == "Stale" || !IsListOrAbsent(entry, "resources")) {
      version.failure = "stale GroupVersion discovery: " + version.Name();
    } else {
      for (const Json& resource : ItemsAt(entry, "/resources")) {
        AddResource(version, resource,
                    {TextOf(resource, "resource"), TextOf(resource, "scope") == "Namespaced",
                     TextOf(resource, "singularResource"),
                     TextOf(Field(resource, "responseKind"), "kind")});
      }
    }
    versions.push_back(std::move(version));
  }
}

void AddLegacyGroup(const Json& group, std::vector<GroupVersion>& versions) {
  const std::string preferred = TextAt(group, "/preferredVersion/version");
  const auto first = std::ssize(versions);
  for (const Json& entry : ItemsAt(group, "/versions")) {
    const std::string_view version = TextOf(entry, "version");
    versions.insert(
        version == preferred ? versions.begin() + first : versions.end(),
        {.group = TextAt(group, "/name"), .version = std::string(version), .needs_fetch = true});
  }
}

}  // namespace

absl::StatusOr<std::vector<GroupVersion>> Reader::Groups(std::string_view json) {
  const Document parsed(json);
  const Json& document = parsed.root();
  const std::string_view kind = TextOf(document, "kind");
  std::vector<GroupVersion> versions;
  if (kind == "APIGroupDiscoveryList" && IsListOrAbsent(document, "items")) {
    for (const Json& group : ItemsAt(document, "/items")) AddAggregatedGroup(group, versions);
  } else if (kind == "APIGroupList" && IsListOrAbsent(document, "groups")) {
    for (const Json& group : ItemsAt(document, "/groups")) AddLegacyGroup(group, versions);
  } else if (kind == "APIVersions") {
    for (const Json& version : ItemsAt(document, "/versions")) {
      versions.push_back({.version = TextAt(version, ""), .needs_fetch = true});
    }
  } else {
    return NotA("a discovery document", document);
  }
  return versions;
}

absl::StatusOr<GroupVersion> Reader::Resources(std::string_view json, GroupVersion version) {
  const Document parsed(json);
  const Json& document = parsed.root();
  if (TextOf(document, "groupVersion").empty() || !IsListOrAbsent(document, "resources")) {
    return NotA("an APIResourceList", document);
  }
  for (const Json& resource : ItemsAt(document, "/resources")) {
    AddResource(version, resource,
                {TextOf(resource, "name"), Field(resource, "namespaced") == true,
                 TextOf(resource, "singularName"), TextOf(resource, "kind")});
  }
  version.needs_fetch = false;
  return version;
}

std::optional<GroupVersion> Reader::AggregatedBy(std::string_view api_service_json) {
  const Document api_service(api_service_json);
  const Json& spec = Field(api_service.root(), "spec");
  if (!Field(spec, "service").is_object()) return std::nullopt;
  return GroupVersion{.group = TextAt(spec, "/group"), .version = TextAt(spec, "/version")};
}

absl::StatusOr<std::vector<ResourceType>> Reader::DefinedBy(std::string_view crd_json) {
  const Document parsed(crd_json);
  const Json& crd = parsed.root();
  const Json& spec = Field(crd, "spec");
  if (!spec.is_object()) return NotA("a CustomResourceDefinition", crd);
  const bool established =
      std::ranges::any_of(ItemsAt(crd, "/status/conditions"), [](const Json& c) {
        return TextOf(c, "type") == "Established" && TextOf(c, "status") == "True";
      });
  std::vector<ResourceType> types;
  if (!established || TextOf(spec, "scope") != "Namespaced") return types;
  const Json& names = Field(spec, "names");
  for (const Json& version : ItemsAt(spec, "/versions")) {
    if (Field(version, "served") != true) continue;
    ResourceType type{.group = TextAt(spec, "/group"),
                      .version = TextAt(version, "/name"),
                      .resource = TextAt(names, "/plural")};
    AddOtherNames(type, TextOf(names, "singular"), TextOf(names, "kind"), names);
    // The storage version needs no conversion webhook.
    types.insert(Field(version, "storage") == true ? types.begin() : types.end(), std::move(type));
  }
  return types;
}

}  // namespace nsctl::kube
