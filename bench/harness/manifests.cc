#include "harness/manifests.h"

#include "common/errors.h"
#include "common/request.h"
#include "fmt/format.h"
#include "nsctl/text.h"

namespace nsctl::bench {
namespace {

// The same types and counts as the fake's CreateE2eNamespace. No scheduler has this name, so the
// pods never run on a live cluster.
std::string E2eManifests() {
  std::string manifests = R"(
kind: List
items:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
- {apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {key: value}}
- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: None, ports: [{port: 80}]}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: tester}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: tester}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tester}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web}
  spec:
    replicas: 0
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: &pod {schedulerName: nsctl-bench-none, containers: [{name: main, image: pause}]}
- {apiVersion: v1, kind: Pod, metadata: {name: pod-0}, spec: *pod}
- {apiVersion: v1, kind: Pod, metadata: {name: pod-1}, spec: *pod}
)";
  manifests += "- {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {key: " +
               std::string(1024, 'x') + "}}\n";
  for (int i = 0; i < 5; ++i) {
    manifests += "- {apiVersion: v1, kind: Event, metadata: {name: event-" + std::to_string(i) +
                 "}, reason: FailedScheduling, involvedObject: {kind: Pod, name: pod-0}}\n";
  }
  return manifests;
}

// `value` lies at `pointer` in the document.
void AddManifests(const std::string& file, const text::YamlDocument& document,
                  const std::string& pointer, const boost::json::value& value,
                  std::vector<Manifest>& found) {
  // A template whose condition is false leaves an empty document.
  if (value.is_null()) return;
  Manifest manifest{.place = fmt::format("{}:{}", file, document.line_of(pointer)),
                    .api_version = StringAt(value, "/apiVersion"),
                    .kind = StringAt(value, "/kind"),
                    .name = StringAt(value, "/metadata/name")};
  const auto require = [&](bool holds, std::string_view cause) {
    if (!holds) throw BadInput(fmt::format("{}: {}", manifest.place, cause));
  };
  require(value.is_object(), "a manifest must be a mapping with apiVersion, kind and metadata");
  if (const boost::json::value* items = value.get_object().if_contains("items");
      items != nullptr && manifest.kind.ends_with("List")) {
    require(items->is_array() || items->is_null(), "items must be a list");
    for (std::size_t i = 0; items->is_array() && i < items->get_array().size(); ++i)
      AddManifests(file, document, fmt::format("{}/items/{}", pointer, i), items->at(i), found);
    return;
  }
  manifest.body = value;
  require(!manifest.api_version.empty(), "apiVersion is missing, or is not text");
  require(!manifest.kind.empty(), "kind is missing, or is not text");
  require(!manifest.name.empty() || !StringAt(manifest.body, "/metadata/generateName").empty(),
          "metadata.name is missing, or is not text");
  found.push_back(std::move(manifest));
}

}  // namespace

std::string Manifest::Group() const {
  const std::size_t slash = api_version.find('/');
  return slash == std::string::npos ? "" : api_version.substr(0, slash);
}

std::string Manifest::Describe() const {
  return fmt::format("{}: {} \"{}\"", place, kind,
                     name.empty() ? StringAt(body, "/metadata/generateName") : name);
}

std::vector<Manifest> ReadManifests(const std::filesystem::path& path) {
  const std::string file = path.empty() ? "the e2e shape" : path.string();
  const std::vector<text::YamlDocument> documents =
      Must<BadInput>(path.empty() ? text::ParseYamlDocuments(E2eManifests(), file)
                                  : text::ReadYamlDocuments(path));
  std::vector<Manifest> manifests;
  for (const text::YamlDocument& document : documents)
    AddManifests(file, document, "", ParseDeepJson(document.json), manifests);
  // As when the command that was to write it failed.
  if (manifests.empty()) throw BadInput(file + ":1: it holds no manifest");
  return manifests;
}

}  // namespace nsctl::bench
