// Resource types, objects' metadata, and the paths that reach them.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace nsctl::kube {

struct ResourceType {
  std::string group;
  std::string version;
  std::string resource;
  bool can_list = true;
  bool can_delete_collection = true;
  // Served through an APIService, so its lists may be virtual.
  bool aggregated = false;
  // What else a user may call it.
  std::string singular;
  std::string kind;
  std::vector<std::string> short_names;
  std::vector<std::string> other_versions;

  // As kubectl takes it: "pods", "deployments.apps". Unique in a cluster.
  std::string Name() const;
  bool IsPods() const { return group.empty() && resource == "pods"; }

  // An empty `ns` gives the cluster-wide path.
  std::string CollectionPath(std::string_view ns = {}) const;
  std::string ObjectPath(std::string_view ns, std::string_view name) const;

  bool operator==(const ResourceType&) const = default;
};

using TypeRef = std::shared_ptr<const ResourceType>;

struct ObjectMeta {
  std::string name;
  // What the object claims. Never build a path for a write from it.
  std::string ns;
  std::string uid;
  std::string resource_version;
  // It has a deletionTimestamp.
  bool terminating = false;
  std::chrono::seconds grace_period{};
  std::vector<std::string> finalizers;

  bool InGracePeriod() const { return grace_period > std::chrono::seconds::zero(); }
};

inline constexpr std::string_view kNamespacesPath = "/api/v1/namespaces";
std::string NamespacePath(std::string_view name);

// The entry of a namespace's spec.finalizers that its controller removes.
inline constexpr const char* kKubernetesFinalizer = "kubernetes";

// What managedFields calls an nsctl.
inline constexpr const char* kFieldManager = "nsctl";

// Appends key=value to the query of `target`, unless `value` is empty.
void AddQuery(std::string& target, std::string_view key, std::string_view value);

inline constexpr const char* kJson = "application/json";
inline constexpr const char* kMergePatch = "application/merge-patch+json";
inline constexpr const char* kAcceptMetadata =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
inline constexpr const char* kAcceptMetadataList =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

}  // namespace nsctl::kube
