#include "base/manifests.h"

#include <fmt/format.h>

#include <boost/json/parse.hpp>

#include "base/yaml_file.h"

namespace nsctl::text {
namespace {

// `value` lies at `pointer` in the document.
absl::Status VisitManifests(const std::string& file, const YamlDocument& document,
                            const std::string& pointer, boost::json::value& value,
                            const OnManifest& on_manifest) {
  // A template whose condition is false leaves an empty document.
  if (value.is_null()) return absl::OkStatus();
  const std::string place = fmt::format("{}:{}", file, document.line_of(pointer));
  if (!value.is_object()) {
    return absl::InvalidArgumentError(
        place + ": a manifest must be a mapping with apiVersion, kind and metadata");
  }
  boost::json::object& object = value.get_object();
  const boost::json::value* const given_kind = object.if_contains("kind");
  const std::string kind(
      given_kind != nullptr && given_kind->is_string() ? given_kind->get_string().c_str() : "");
  boost::json::value* const items = object.if_contains("items");
  if (items == nullptr || !kind.ends_with("List")) {
    on_manifest(place, value);
    return absl::OkStatus();
  }
  if (items->is_null()) return absl::OkStatus();
  if (!items->is_array()) return absl::InvalidArgumentError(place + ": items must be a list");
  const boost::json::value* const api_version = object.if_contains("apiVersion");
  for (std::size_t index = 0; index < items->get_array().size(); ++index) {
    boost::json::value& item = items->get_array()[index];
    // The server names the type of a PodList's items only once.
    if (kind != "List" && item.is_object() && !item.get_object().contains("kind")) {
      item.get_object()["apiVersion"] =
          api_version != nullptr ? *api_version : boost::json::value();
      item.get_object()["kind"] = kind.substr(0, kind.rfind("List"));
    }
    absl::Status status = VisitManifests(file, document, fmt::format("{}/items/{}", pointer, index),
                                         item, on_manifest);
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ForEachManifest(const std::string& file, const std::vector<YamlDocument>& documents,
                             const OnManifest& on_manifest) {
  boost::json::parse_options options;
  options.max_depth = 2 * kMaxYamlDepth;
  options.allow_invalid_utf8 = true;
  for (const YamlDocument& document : documents) {
    boost::json::value value = boost::json::parse(document.json, {}, options);
    absl::Status status = VisitManifests(file, document, "", value, on_manifest);
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

}  // namespace nsctl::text
