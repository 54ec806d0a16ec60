// Cluster-wide objects, each read once however many namespaces ask.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/blocking_client.h"

namespace nsctl::tools {

class ObjectCache {
 public:
  struct Collection {
    // If this is an error, `items` may lack some.
    absl::Status status;
    std::vector<Json> items;
  };

  explicit ObjectCache(BlockingClient& client) : client_(client) {}

  BlockingClient& client() const { return client_; }

  const absl::StatusOr<Json>& Get(const std::string& path) {
    const auto [entry, is_new] = objects_.try_emplace(path);
    if (is_new) entry->second = client_.Get(path);
    return entry->second;
  }

  // Null where the object could not be read.
  const Json& GetOrNull(const std::string& path) {
    const absl::StatusOr<Json>& object = Get(path);
    return object.ok() ? *object : null_;
  }

  const Collection& List(const std::string& path) {
    const auto [entry, is_new] = collections_.try_emplace(path);
    Collection& collection = entry->second;
    if (!is_new) return collection;
    collection.status = client_.List({.path = path, .metadata_only = false},
                                     [&](const kube::ObjectMeta&, std::string_view json) {
                                       collection.items.push_back(ParseJson(json));
                                     });
    return collection;
  }

 private:
  BlockingClient& client_;
  const Json null_;
  std::map<std::string, absl::StatusOr<Json>> objects_;
  std::map<std::string, Collection> collections_;
};

}  // namespace nsctl::tools
