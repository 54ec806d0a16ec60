// The types that are served, and the discovery documents that list them.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "encoding/api_error.h"
#include "nsctl/fake/config.h"
#include "storage/store.h"

namespace nsctl::fake {

// "apps/v1", or "v1" for the core group.
std::string GroupVersion(std::string_view group, std::string_view version);
// "replicasets.apps", or "pods" for the core group.
std::string ResourceName(std::string_view group, std::string_view plural);

struct Type {
  enum class Origin { kBuiltin, kCrd, kAggregated };

  std::string group_version() const { return GroupVersion(group, version); }
  std::string resource() const { return ResourceName(group, plural); }
  bool Is(std::string_view name) const { return collection->resource == name; }
  bool Allows(Verb verb) const;

  std::string group;
  std::string version;
  std::string plural;
  std::string kind;
  std::vector<std::string> short_names;
  // Empty means the kind in lower case.
  std::string singular;
  bool namespaced = true;
  bool has_status = false;
  bool delete_collection = true;
  // A request type, such as bindings: it stores nothing.
  bool create_only = false;
  Origin origin = Origin::kBuiltin;
  // False while discovery has yet to learn of it.
  bool listed = true;
  std::shared_ptr<Collection> collection;
};

using TypePtr = std::shared_ptr<const Type>;

// Those of Kubernetes 1.34, without their collections.
std::vector<Type> BuiltinTypes();

class Catalog {
 public:
  struct Version {
    std::map<std::string, TypePtr, std::less<>> types;
    // Behind an APIService that names a Service.
    bool remote = false;
    bool down = false;

    bool listed() const;
  };

  void Add(Type type);
  void Remove(const Type& type);
  void SetRemote(const std::string& group, const std::string& version, bool down);
  void RemoveVersion(const std::string& group, const std::string& version);

  const Version* FindVersion(std::string_view group, std::string_view version) const;
  // Every version of a resource, the preferred one first.
  std::vector<TypePtr> Find(std::string_view resource) const;
  std::vector<std::string> VersionsOf(std::string_view group) const;

  // Even if it has since been removed.
  bool HasServed(const std::string& resource) const { return ever_served_.contains(resource); }

  // "/api" or "/apis" in aggregated form, with its ETag.
  const Answer& AggregatedDocument(bool core) const;
  // The documents at /apis, /apis/<group> and /apis/<group>/<version>.
  json::object GroupList() const;
  json::object Group(std::string_view group) const;
  json::object ResourceList(std::string_view group, std::string_view version) const;

 private:
  std::map<std::string, std::map<std::string, Version, std::less<>>, std::less<>> groups_;
  std::set<std::string> ever_served_;
  mutable std::map<bool, Answer> aggregated_documents_;
};

}  // namespace nsctl::fake
