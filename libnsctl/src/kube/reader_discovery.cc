// The part of Reader that deals with discovery documents.
#include <algorithm>

#include "absl/strings/ascii.h"
#include "kube/simdjson_fields.h"

namespace nsctl::kube {
namespace {

void AddOtherNames(ResourceType& type, JsonField singular, JsonField kind, JsonField short_names) {
  type.kind = TextOf(kind);
  type.singular = TextOf(singular);
  // Before 1.27, built-in types leave it out.
  if (type.singular.empty()) type.singular = absl::AsciiStrToLower(type.kind);
  for (const JsonField& name : ElementsOf(short_names)) type.short_names.emplace_back(TextOf(name));
}

// One entry of a group version's resources, in either form of discovery.
struct ResourceEntry {
  std::string_view name;
  bool namespaced = false;
  JsonField singular;
  JsonField kind;
  JsonField short_names;
  JsonField verbs;
};

void AddResource(GroupVersion& version, const ResourceEntry& entry) {
  const std::string_view name = entry.name;
  if (name.find('/') != std::string_view::npos) return;  // A subresource.
  version.resources.emplace_back(name);
  const std::vector<JsonField> offered = ElementsOf(entry.verbs);
  const auto has = [&](std::string_view verb) {
    return std::any_of(offered.begin(), offered.end(),
                       [&](JsonField v) { return TextOf(v) == verb; });
  };
  if (!entry.namespaced || !has("delete")) return;
  version.deletable.push_back({.group = version.group,
                               .version = version.version,
                               .resource = std::string(name),
                               .can_list = has("list"),
                               .can_delete_collection = has("deletecollection")});
  AddOtherNames(version.deletable.back(), entry.singular, entry.kind, entry.short_names);
}

void AddAggregatedGroup(JsonField group, std::vector<GroupVersion>& versions) {
  for (const JsonField& entry : ElementsOf(group["versions"])) {
    GroupVersion version{.group = std::string(TextOf(group["metadata"]["name"])),
                         .version = std::string(TextOf(entry["version"]))};
    if (TextOf(entry["freshness"]) == "Stale" || !IsListOrAbsent(entry["resources"])) {
      version.failure = "stale GroupVersion discovery: " + version.Name();
    } else {
      for (const JsonField& resource : ElementsOf(entry["resources"])) {
        AddResource(version,
                    {TextOf(resource["resource"]), TextOf(resource["scope"]) == "Namespaced",
                     resource["singularResource"], resource["responseKind"]["kind"],
                     resource["shortNames"], resource["verbs"]});
      }
    }
    versions.push_back(std::move(version));
  }
}

void AddLegacyGroup(JsonField group, std::vector<GroupVersion>& versions) {
  const std::string_view preferred = TextOf(group["preferredVersion"]["version"]);
  const auto first = std::ssize(versions);
  for (const JsonField& entry : ElementsOf(group["versions"])) {
    const std::string_view version = TextOf(entry["version"]);
    versions.insert(version == preferred ? versions.begin() + first : versions.end(),
                    {.group = std::string(TextOf(group["name"])),
                     .version = std::string(version),
                     .needs_fetch = true});
  }
}

}  // namespace

absl::StatusOr<std::vector<GroupVersion>> Reader::Groups(std::string_view json) {
  const JsonField document = parser_->Parse(json);
  const std::string_view kind = TextOf(document["kind"]);
  std::vector<GroupVersion> versions;
  if (kind == "APIGroupDiscoveryList" && IsListOrAbsent(document["items"])) {
    for (const JsonField& group : ElementsOf(document["items"]))
      AddAggregatedGroup(group, versions);
  } else if (kind == "APIGroupList" && IsListOrAbsent(document["groups"])) {
    for (const JsonField& group : ElementsOf(document["groups"])) AddLegacyGroup(group, versions);
  } else if (kind == "APIVersions") {
    for (const JsonField& version : ElementsOf(document["versions"])) {
      versions.push_back({.version = std::string(TextOf(version)), .needs_fetch = true});
    }
  } else {
    return NotA("a discovery document", document);
  }
  return versions;
}

absl::StatusOr<GroupVersion> Reader::Resources(std::string_view json, GroupVersion version) {
  const JsonField document = parser_->Parse(json);
  if (TextOf(document["groupVersion"]).empty() || !IsListOrAbsent(document["resources"])) {
    return NotA("an APIResourceList", document);
  }
  for (const JsonField& resource : ElementsOf(document["resources"])) {
    AddResource(version,
                {TextOf(resource["name"]), IsTrue(resource["namespaced"]), resource["singularName"],
                 resource["kind"], resource["shortNames"], resource["verbs"]});
  }
  version.needs_fetch = false;
  return version;
}

std::optional<GroupVersion> Reader::AggregatedBy(std::string_view api_service_json) {
  const JsonField spec = parser_->Parse(api_service_json)["spec"];
  if (!spec["service"].is_object()) return std::nullopt;
  return GroupVersion{.group = std::string(TextOf(spec["group"])),
                      .version = std::string(TextOf(spec["version"]))};
}

absl::StatusOr<std::vector<ResourceType>> Reader::DefinedBy(std::string_view crd_json) {
  const JsonField crd = parser_->Parse(crd_json);
  const JsonField spec = crd["spec"];
  if (!spec.is_object()) return NotA("a CustomResourceDefinition", crd);
  const std::vector<JsonField> conditions = ElementsOf(crd["status"]["conditions"]);
  const bool established = std::any_of(conditions.begin(), conditions.end(), [](JsonField c) {
    return TextOf(c["type"]) == "Established" && TextOf(c["status"]) == "True";
  });
  std::vector<ResourceType> types;
  if (!established || TextOf(spec["scope"]) != "Namespaced") return types;
  const JsonField names = spec["names"];
  for (const JsonField& version : ElementsOf(spec["versions"])) {
    if (!IsTrue(version["served"])) continue;
    ResourceType type{.group = std::string(TextOf(spec["group"])),
                      .version = std::string(TextOf(version["name"])),
                      .resource = std::string(TextOf(names["plural"]))};
    AddOtherNames(type, names["singular"], names["kind"], names["shortNames"]);
    // The storage version needs no conversion webhook.
    types.insert(IsTrue(version["storage"]) ? types.begin() : types.end(), std::move(type));
  }
  return types;
}

}  // namespace nsctl::kube
