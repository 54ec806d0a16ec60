#include "harness/manifests.h"

#include "base/status.h"
#include "base/yaml_file.h"
#include "base/yaml_json.h"
#include "common/request.h"
#include "fmt/format.h"
#include "harness/errors.h"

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

void AddManifests(const YAML::Node& node, const std::string& file, std::vector<Manifest>& found) {
  // A template whose condition is false leaves an empty document.
  if (node.IsNull()) return;
  Manifest manifest{.place = fmt::format("{}:{}", file, node.Mark().line + 1)};
  const auto require = [&](bool holds, std::string_view cause) {
    if (!holds) throw BadInput(fmt::format("{}: {}", manifest.place, cause));
  };
  require(node.IsMap(), "a manifest must be a mapping with apiVersion, kind and metadata");
  if (const YAML::Node kind = node["kind"], items = node["items"];
      kind && items && kind.Scalar().ends_with("List")) {
    require(items.IsSequence() || items.IsNull(), "items must be a list");
    for (const YAML::Node& item : items) AddManifests(item, file, found);
    return;
  }
  manifest.body = text::YamlToJson(node);
  manifest.api_version = StringAt(manifest.body, "/apiVersion");
  manifest.kind = StringAt(manifest.body, "/kind");
  manifest.name = StringAt(manifest.body, "/metadata/name");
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
  const absl::StatusOr<std::vector<YAML::Node>> documents =
      path.empty() ? text::ParseYamlStream(E2eManifests(), file) : text::ReadYamlStream(path);
  if (!documents.ok()) throw BadInput(text::MessageOf(documents.status()));
  std::vector<Manifest> manifests;
  for (const YAML::Node& document : *documents) AddManifests(document, file, manifests);
  // As when the command that was to write it failed.
  if (manifests.empty()) throw BadInput(file + ":1: it holds no manifest");
  return manifests;
}

}  // namespace nsctl::bench
