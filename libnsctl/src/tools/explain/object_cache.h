// Cluster-wide objects, each read once however many namespaces ask.
//
// Asking never waits: what has not been read yet seems unreadable or empty, and is noted. Whoever
// asked then calls ReadMissing, and starts over.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/client.h"

namespace nsctl::tools {

class ObjectCache {
 public:
  struct Collection {
    // If this is an error, `items` may lack some.
    absl::Status status;
    std::vector<Json> items;
  };

  explicit ObjectCache(Client& client) : client_(client) {}

  const Client& client() const { return client_; }

  const absl::StatusOr<Json>& Get(const std::string& path);
  // Null where the object could not be read.
  const Json& GetOrNull(const std::string& path);
  const Collection& List(const std::string& path);

  bool IsComplete() const { return missing_objects_.empty() && missing_collections_.empty(); }
  Task<void> ReadMissing();

 private:
  Client& client_;
  const Json null_;
  std::map<std::string, absl::StatusOr<Json>> objects_;
  std::map<std::string, Collection> collections_;
  std::vector<kube::Call> missing_objects_;
  std::vector<std::string> missing_collections_;
};

}  // namespace nsctl::tools
