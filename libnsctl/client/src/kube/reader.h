// Reads the apiserver's JSON into typed values, with simdjson. A document of the wrong shape is an
// error, never an empty result, because emptiness is what lets a namespace be finalized.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/time.h"
#include "kube/namespace_state.h"
#include "kube/resource.h"

namespace nsctl::kube {

struct PageInfo {
  std::string resource_version;
  // Empty on the last page.
  std::string continue_token;
  std::optional<std::int64_t> remaining;
  // The server's clock, if the reply gave it.
  std::optional<WallTime> date;
};

struct NamePage {
  std::vector<std::string> names;
  std::string continue_token;
};

struct StatusDocument {
  std::string message;
  // The object that its details name, if any.
  std::string group;
  std::string resource;
  std::string name;
};

struct WatchEvent {
  enum class Type { kAdded, kModified, kDeleted, kBookmark };
  Type type = Type::kAdded;
  ObjectMeta meta;
  // The whole object as the server sent it, if it is terminating or that was asked for.
  std::string json;
  // Of a whole Namespace that is terminating.
  NamespaceState state;
};

struct GroupVersion {
  std::string group;
  std::string version;
  // Why its resources are unknown; empty if they are known.
  std::string failure;
  // Legacy discovery lists the resources in a document of their own.
  bool needs_fetch = false;
  // The namespaced types that have the delete verb.
  std::vector<ResourceType> deletable;
  // The plural names of all its types.
  std::vector<std::string> resources;
  // The others that have it, and the list verb.
  std::vector<ResourceType> cluster_wide;

  // "v1", "apps/v1".
  std::string Name() const { return group.empty() ? version : group + "/" + version; }
};

class Reader {
 public:
  absl::StatusOr<ObjectMeta> Object(std::string_view json);
  // A list whose items have been taken out.
  absl::StatusOr<PageInfo> Envelope(std::string_view json);
  // A whole list, or a Table whose first column is the name.
  absl::StatusOr<NamePage> Names(std::string_view json);
  // Of an object, list or Table; empty if it has none.
  std::string ResourceVersion(std::string_view json);
  // An ERROR event comes back as its status.
  absl::StatusOr<WatchEvent> Event(std::string_view json, bool keep_json = false);
  // Nothing if it is not a Status.
  std::optional<StatusDocument> Status(std::string_view json);

  // What is absent or unreadable reads as empty.
  NamespaceState Namespace(std::string_view json);
  bool HasKubernetesFinalizer(std::string_view namespace_json);
  // The heartbeat timestamps of a Node or of its Lease.
  std::vector<std::string> Heartbeats(std::string_view json);

  // /api or /apis, aggregated or legacy. Preferred versions come first.
  absl::StatusOr<std::vector<GroupVersion>> Groups(std::string_view json);
  // A legacy APIResourceList.
  absl::StatusOr<GroupVersion> Resources(std::string_view json, GroupVersion version);
  // What an APIService forwards to another server; nothing if it is local.
  std::optional<GroupVersion> AggregatedBy(std::string_view api_service_json);
  // A CRD's type at each version that it serves, the storage version first; nothing unless it is
  // namespaced and established.
  absl::StatusOr<std::vector<ResourceType>> DefinedBy(std::string_view crd_json);
};

}  // namespace nsctl::kube
