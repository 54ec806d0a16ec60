#include "harness/manifests.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/manifests.h"
#include "common/errors.h"
#include "common/fields.h"
#include "common/request.h"
#include "fmt/format.h"
#include "harness/shape_files.h"
#include "nsctl/text.h"

namespace nsctl::bench {
namespace {

// The same types and counts as the fake's CreateE2eNamespace.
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

void AddManifest(const std::string& place, const boost::json::value& value,
                 std::vector<Manifest>& found) {
  Manifest manifest{.place = place,
                    .api_version = StringAt(value, "/apiVersion"),
                    .kind = StringAt(value, "/kind"),
                    .name = StringAt(value, "/metadata/name"),
                    .body = value};
  const auto require = [&](bool holds, std::string_view cause) {
    if (!holds) throw BadInput(fmt::format("{}: {}", manifest.place, cause));
  };
  require(manifest.Group() != "kustomize.config.k8s.io",
          "this is a kustomization; render its folder first: kustomize build FOLDER | nsctl bench "
          "--shape=-");
  require(!manifest.api_version.empty(), "apiVersion is missing, or is not text");
  require(!manifest.kind.empty(), "kind is missing, or is not text");
  if (manifest.name.empty()) {
    const std::string stem = StringAt(value, "/metadata/generateName");
    require(!stem.empty(), "metadata.name is missing, or is not text");
    manifest.name = fmt::format("{}{:05}", stem.substr(0, 57), found.size());
    manifest.body.at("metadata").as_object()["name"] = manifest.name;
  }
  // The fake would take "3" or -3, and the model would then count the wrong pods.
  const std::string grace =
      fmt::format("{}/terminationGracePeriodSeconds", manifest.PodSpecPointer());
  for (const std::string_view count : std::initializer_list<std::string_view>{
           "/spec/replicas", "/spec/minReplicas", "/spec/maxReplicas", "/spec/completions",
           "/spec/parallelism", grace}) {
    const boost::json::value* given = FieldAt(value, count);
    if (!manifest.IsBuiltIn() || given == nullptr || given->is_null()) continue;
    const std::string_view field = count.substr(count.rfind('/') + 1);
    require(given->is_number(), fmt::format("{} must be a number", field));
    const auto number = given->to_number<double>();
    require(number >= 0 && number == std::floor(number),
            fmt::format("{} must be a whole number, and not negative", field));
  }
  found.push_back(std::move(manifest));
}

void AddDocuments(const std::string& file, const std::vector<text::YamlDocument>& documents,
                  std::vector<Manifest>& found) {
  Must<BadInput>(text::ForEachManifest(
      file, documents, [&](const std::string& place, const boost::json::value& value) {
        AddManifest(place, value, found);
      }));
}

}  // namespace

std::string Manifest::Group() const {
  const std::size_t slash = api_version.find('/');
  return slash == std::string::npos ? "" : api_version.substr(0, slash);
}

bool Manifest::Is(std::string_view group, std::string_view its_kind) const {
  return kind == its_kind && Group() == group;
}

bool Manifest::IsBuiltIn() const {
  // Other groups under k8s.io, such as the Gateway API's, are CRDs.
  static const std::set<std::string_view> kGroups = {"admissionregistration",
                                                     "apiextensions",
                                                     "apiregistration",
                                                     "authentication",
                                                     "authorization",
                                                     "certificates",
                                                     "coordination",
                                                     "discovery",
                                                     "events",
                                                     "flowcontrol.apiserver",
                                                     "metrics",
                                                     "networking",
                                                     "node",
                                                     "rbac.authorization",
                                                     "resource",
                                                     "scheduling",
                                                     "storage"};
  const std::string group = Group();
  if (group.ends_with(".k8s.io")) return kGroups.contains(group.substr(0, group.rfind(".k8s.io")));
  return group.find('.') == std::string::npos || group.starts_with('.');
}

bool Manifest::IsWorkload() const {
  return Is("apps", "Deployment") || Is("apps", "ReplicaSet") || Is("apps", "StatefulSet") ||
         Is("apps", "DaemonSet") || Is("batch", "Job") || Is("", "ReplicationController");
}

bool Manifest::GetsEndpoints() const {
  const boost::json::value* selector = FieldAt(body, "/spec/selector");
  return Is("", "Service") && StringAt(body, "/spec/type") != "ExternalName" &&
         selector != nullptr && selector->is_object() && !selector->get_object().empty();
}

std::string_view Manifest::PodSpecPointer() const {
  if (IsWorkload()) return "/spec/template/spec";
  if (Is("batch", "CronJob")) return "/spec/jobTemplate/spec/template/spec";
  return Is("", "Pod") ? "/spec" : "";
}

std::string Manifest::Describe() const { return fmt::format("{}: {} \"{}\"", place, kind, name); }

std::string DescribeKinds(const KindCounts& kinds) {
  std::string list;
  for (const auto& [kind, count] : kinds)
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ", count, kind);
  return list;
}

std::vector<Manifest> ReadManifests(const std::vector<std::filesystem::path>& paths,
                                    std::vector<std::string>& notes) {
  std::vector<Manifest> manifests;
  if (paths.empty()) {
    const std::string name = "the e2e shape";
    AddDocuments(name, Must(text::ParseYamlDocuments(E2eManifests(), name)), manifests);
  }
  for (const std::filesystem::path& path : paths) {
    const std::size_t before = manifests.size();
    for (const std::filesystem::path& file : FilesOfShape(path, notes)) {
      AddDocuments(file.string(), Must<BadInput>(text::ReadYamlDocuments(file)), manifests);
      if (std::ssize(manifests) > kMostObjectsEach) {
        throw BadInput(fmt::format("{}: the shape is over the limit of {} objects", file.string(),
                                   kMostObjectsEach));
      }
    }
    // As when the command that was to write it failed.
    if (manifests.size() == before) throw BadInput(path.string() + ":1: it holds no manifest");
  }
  return manifests;
}

}  // namespace nsctl::bench
