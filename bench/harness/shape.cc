#include "harness/shape.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "common/errors.h"
#include "common/fields.h"
#include "fmt/format.h"
#include "fmt/ranges.h"
#include "harness/detach.h"
#include "nsctl/text.h"

namespace nsctl::bench {
namespace {

// The built-in cluster-scoped kinds that charts hold. The fake serves few of them.
bool IsBuiltinClusterKind(const Manifest& manifest) {
  static const std::map<std::string_view, std::set<std::string_view>> kKindsByGroup = {
      {"", {"Namespace", "Node", "PersistentVolume"}},
      {"admissionregistration.k8s.io",
       {"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
        "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
        "ValidatingWebhookConfiguration"}},
      {"apiextensions.k8s.io", {"CustomResourceDefinition"}},
      {"apiregistration.k8s.io", {"APIService"}},
      {"certificates.k8s.io", {"CertificateSigningRequest", "ClusterTrustBundle"}},
      {"flowcontrol.apiserver.k8s.io", {"FlowSchema", "PriorityLevelConfiguration"}},
      {"networking.k8s.io", {"IngressClass", "IPAddress", "ServiceCIDR"}},
      {"node.k8s.io", {"RuntimeClass"}},
      {"policy", {"PodSecurityPolicy"}},
      {"rbac.authorization.k8s.io", {"ClusterRole", "ClusterRoleBinding"}},
      {"resource.k8s.io", {"DeviceClass", "ResourceSlice"}},
      {"scheduling.k8s.io", {"PriorityClass"}},
      {"storage.k8s.io",
       {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"}},
  };
  const auto group = kKindsByGroup.find(manifest.Group());
  return group != kKindsByGroup.end() && group->second.contains(manifest.kind);
}

std::string VersionPath(const Manifest& manifest) {
  const std::string group = manifest.Group();
  if (group.empty()) return "/api/" + text::PercentEncode(manifest.api_version);
  return fmt::format("/apis/{}/{}", text::PercentEncode(group),
                     text::PercentEncode(manifest.api_version.substr(group.size() + 1)));
}

int WaveOf(const std::string& type) {
  if (type == "serviceaccounts" || type == "roles.rbac.authorization.k8s.io") return 0;
  if (type == "pods") return 2;
  // A new quota refuses creates until its controller has counted.
  return type == "resourcequotas" ? 3 : 1;
}

// Its entry in an APIResourceList.
std::optional<boost::json::value> FindKind(const Reply& version, const Manifest& manifest) {
  if (version.status == 404) return std::nullopt;
  if (!version.ok()) {
    throw std::runtime_error(
        fmt::format("cannot discover {}: {}", manifest.api_version, ErrorText(version)));
  }
  boost::json::value document = version.Json();
  const boost::json::value* resources = FieldAt(document, "/resources");
  if (resources == nullptr || !resources->is_array()) return std::nullopt;
  for (const boost::json::value& resource : resources->get_array()) {
    const bool is_subresource = StringAt(resource, "/name").find('/') != std::string::npos;
    if (!is_subresource && StringAt(resource, "/kind") == manifest.kind) return resource;
  }
  return std::nullopt;
}

// Has the server validate each object, and store none. A dry run needs a namespace that exists,
// so what only that namespace's quotas and policies refuse does not count.
void DryRun(Client& client, const std::vector<ShapeObject>& objects) {
  // Replies come in any order, and the first fault in the shape is the one to name.
  std::map<std::size_t, std::string> faults;
  client.SendAll(
      objects.size(),
      [&](std::size_t i) {
        Request request = objects[i].CreateIn("default");
        request.target += "?dryRun=All&fieldValidation=Strict";
        return request;
      },
      [&](std::size_t i, const Reply& reply) {
        if (reply.status != 400 && reply.status != 413 && reply.status != 422) return;
        const std::string cause = ErrorText(reply);
        if (!absl::StrContains(cause, "admission webhook") &&
            !absl::StrContains(cause, "denied request")) {
          faults[i] = fmt::format("{}: {}", objects[i].manifest.Describe(), cause);
        }
      });
  if (!faults.empty()) throw BadInput(faults.begin()->second);
}

// A pod is refused if it names a class that does not exist, and the shape's own are left out.
void EraseClassNames(const std::set<std::string>& cluster_kinds, Manifest& manifest) {
  const std::string_view spec = manifest.PodSpecPointer();
  if (spec.empty()) return;
  if (cluster_kinds.contains("PriorityClass"))
    EraseFields(manifest.body, spec, {"priorityClassName"});
  if (cluster_kinds.contains("RuntimeClass"))
    EraseFields(manifest.body, spec, {"runtimeClassName"});
}

}  // namespace

std::string ShapeObject::Type() const {
  const std::string group = manifest.Group();
  return group.empty() ? plural : plural + "." + group;
}

std::string ShapeObject::CollectionIn(const std::string& ns) const {
  return fmt::format("{}/namespaces/{}/{}", VersionPath(manifest), ns, text::PercentEncode(plural));
}

std::string ShapeObject::PathIn(const std::string& ns) const {
  return CollectionIn(ns) + "/" + text::PercentEncode(manifest.name);
}

Request ShapeObject::CreateIn(const std::string& ns) const {
  boost::json::value body = manifest.body;
  // An event has to be in the namespace of what it is about.
  if (manifest.IsEvent()) {
    for (const char* pointer : {"/involvedObject", "/regarding"}) {
      if (boost::json::value* about = FieldAt(body, pointer); about && about->is_object())
        about->get_object()["namespace"] = ns;
    }
  }
  return JsonRequest(Method::kPost, CollectionIn(ns), body);
}

std::map<std::string, int> Shape::CountByType() const {
  std::map<std::string, int> counts;
  for (const auto& [wave, objects] : waves) {
    for (const ShapeObject& object : objects) ++counts[object.Type()];
  }
  return counts;
}

void CreateCopies(Client& client, const std::vector<ShapeObject>& objects,
                  const std::vector<std::string>& namespaces,
                  const std::function<void()>& on_created) {
  const std::size_t count = namespaces.size();
  client.SendAll(
      count * objects.size(),
      [&](std::size_t i) { return objects[i / count].CreateIn(namespaces[i % count]); },
      [&](std::size_t i, const Reply& reply) {
        // The cluster makes some objects by itself, such as the default service account.
        if (!reply.ok() && reply.status != 409) {
          throw std::runtime_error(fmt::format("{} cannot be created: {}",
                                               objects[i / count].manifest.Describe(),
                                               ErrorText(reply)));
        }
        if (on_created) on_created();
      });
}

Shape ResolveShape(Client& client, std::vector<Manifest> manifests, std::string_view remedy) {
  Shape shape;
  DropWhatIsNotCreated(manifests, shape.notes);
  NoteWhatCopiesLose(manifests, shape.notes);
  std::map<std::pair<std::string, std::string>, std::optional<boost::json::value>> resources;
  std::set<std::string> cluster_kinds;
  std::map<std::pair<std::string, std::string>, std::string> places;
  for (Manifest& manifest : manifests) {
    if (IsBuiltinClusterKind(manifest)) {
      if (manifest.kind == "CustomResourceDefinition") {
        shape.crds.push_back(std::move(manifest));
      } else {
        cluster_kinds.insert(manifest.kind);
      }
      continue;
    }
    const std::string path = VersionPath(manifest);
    const auto [known, is_first] = resources.try_emplace({path, manifest.kind});
    if (is_first) known->second = FindKind(client.Send(JsonRequest(Method::kGet, path)), manifest);
    const std::optional<boost::json::value>& resource = known->second;
    if (!resource) {
      throw BadInput(fmt::format("{}: there is no kind {} in {}; {}", manifest.place, manifest.kind,
                                 manifest.api_version, remedy));
    }
    if (resource->at("namespaced") != true) {
      cluster_kinds.insert(manifest.kind);
      continue;
    }
    const boost::json::array* verbs = resource->at("verbs").if_array();
    if (verbs == nullptr || std::ranges::count(*verbs, boost::json::value("delete")) == 0)
      throw BadInput(manifest.Describe() + " is not of a kind that a namespace stores");

    ShapeObject object{std::move(manifest), StringAt(*resource, "/name")};
    Manifest& kept = object.manifest;
    // Both groups' Events are one store, and a dump may hold each twice.
    const std::string type = kept.IsEvent() ? "events" : object.Type();
    if (const auto [first, is_new] = places.emplace(std::pair(type, kept.name), kept.place);
        !is_new) {
      if (!kept.IsEvent()) {
        shape.notes.push_back(
            fmt::format("{} is left out: {} has the same name", kept.Describe(), first->second));
      }
      continue;
    }
    object.finalizers = Detach(kept);
    shape.waves[WaveOf(type)].push_back(std::move(object));
  }
  if (!cluster_kinds.empty()) {
    shape.notes.push_back(
        fmt::format("left out as cluster-wide: {}", fmt::join(cluster_kinds, ", ")));
  }
  for (auto& [wave, objects] : shape.waves) {
    for (ShapeObject& object : objects) EraseClassNames(cluster_kinds, object.manifest);
    DryRun(client, objects);
  }
  return shape;
}

}  // namespace nsctl::bench
