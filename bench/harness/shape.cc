#include "harness/shape.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "common/errors.h"
#include "fmt/format.h"
#include "fmt/ranges.h"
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

std::string TypeNameOf(const ShapeObject& object) {
  const std::string group = object.manifest.Group();
  return group.empty() ? object.plural : object.plural + "." + group;
}

boost::json::value* FieldAt(boost::json::value& value, std::string_view pointer) {
  boost::system::error_code absent;
  return value.find_pointer(pointer, absent);
}

// Returns whether there was such a field.
bool EraseField(boost::json::value& value, std::string_view parent, std::string_view key) {
  boost::json::value* found = FieldAt(value, parent);
  return found != nullptr && found->is_object() && found->get_object().erase(key) > 0;
}

// What a server once gave the object, or only one object in a cluster can have.
void Detach(Manifest& manifest) {
  boost::json::value& body = manifest.body;
  EraseField(body, "", "status");
  for (const char* key :
       {"namespace", "uid", "resourceVersion", "selfLink", "generation", "creationTimestamp",
        "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "ownerReferences"}) {
    EraseField(body, "/metadata", key);
  }
  if (manifest.api_version != "v1") return;
  // A copy would bind that volume, and deleting the copy could delete its data.
  if (manifest.kind == "PersistentVolumeClaim") EraseField(body, "/spec", "volumeName");
  if (manifest.kind != "Service") return;
  if (StringAt(body, "/spec/clusterIP") != "None") EraseField(body, "/spec", "clusterIP");
  for (const char* key : {"clusterIPs", "externalIPs", "loadBalancerIP", "healthCheckNodePort"})
    EraseField(body, "/spec", key);
  if (boost::json::value* ports = FieldAt(body, "/spec/ports"); ports && ports->is_array()) {
    for (boost::json::value& port : ports->get_array()) EraseField(port, "", "nodePort");
  }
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
void DryRun(Client& client, const Shape& shape) {
  for (const auto& [wave, objects] : shape.waves) {
    for (const ShapeObject& object : objects) {
      Request request = object.CreateIn("default");
      request.target += "?dryRun=All&fieldValidation=Strict";
      const Reply reply = client.Send(request);
      const bool invalid = reply.status == 400 || reply.status == 413 || reply.status == 422;
      const std::string cause = invalid ? ErrorText(reply) : "";
      if (invalid && !absl::StrContains(cause, "admission webhook") &&
          !absl::StrContains(cause, "denied request")) {
        throw BadInput(fmt::format("{}: {}", object.manifest.Describe(), cause));
      }
    }
  }
}

}  // namespace

Request ShapeObject::CreateIn(const std::string& ns) const {
  boost::json::value body = manifest.body;
  // An event has to be in the namespace of what it is about.
  if (manifest.kind == "Event") {
    for (const char* pointer : {"/involvedObject", "/regarding"}) {
      if (boost::json::value* about = FieldAt(body, pointer); about && about->is_object())
        about->get_object()["namespace"] = ns;
    }
  }
  return JsonRequest(
      Method::kPost,
      fmt::format("{}/namespaces/{}/{}", VersionPath(manifest), ns, text::PercentEncode(plural)),
      body);
}

std::map<std::string, int> Shape::CountByType() const {
  std::map<std::string, int> counts;
  for (const auto& [wave, objects] : waves) {
    for (const ShapeObject& object : objects) ++counts[TypeNameOf(object)];
  }
  return counts;
}

void Shape::Fill(Client& client, const std::vector<std::string>& namespaces) const {
  const std::size_t count = namespaces.size();
  for (const auto& wave : waves) {
    const std::vector<ShapeObject>& objects = wave.second;
    client.SendAll(
        count * objects.size(),
        [&](std::size_t i) { return objects[i / count].CreateIn(namespaces[i % count]); },
        [&](std::size_t i, const Reply& reply) {
          // The cluster makes some objects by itself, such as the default service account.
          if (reply.ok() || reply.status == 409) return;
          throw std::runtime_error(fmt::format("{} cannot be created: {}",
                                               objects[i / count].manifest.Describe(),
                                               ErrorText(reply)));
        });
  }
}

Shape ResolveShape(Client& client, std::vector<Manifest> manifests, std::string_view remedy) {
  Shape shape;
  std::map<std::string, Reply> versions;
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
    if (!versions.contains(path)) versions[path] = client.Send(JsonRequest(Method::kGet, path));
    const std::optional<boost::json::value> resource = FindKind(versions[path], manifest);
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
    const std::string type = TypeNameOf(object);
    if (const auto [first, is_new] = places.emplace(std::pair(type, kept.name), kept.place);
        !is_new && !kept.name.empty()) {
      shape.notes.push_back(
          fmt::format("{} is left out: {} has the same name", kept.Describe(), first->second));
      continue;
    }
    if (EraseField(kept.body, "/metadata", "finalizers"))
      shape.notes.push_back(kept.Describe() + " loses its finalizers, which nothing might remove");
    Detach(kept);
    shape.waves[WaveOf(type)].push_back(std::move(object));
  }
  if (!cluster_kinds.empty()) {
    shape.notes.push_back(
        fmt::format("left out as cluster-wide: {}", fmt::join(cluster_kinds, ", ")));
  }
  DryRun(client, shape);
  return shape;
}

}  // namespace nsctl::bench
