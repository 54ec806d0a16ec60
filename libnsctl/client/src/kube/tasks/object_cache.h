// Objects that a report draws on, each read once however often it is asked for.
//
// Asking never waits: what has not been read yet seems unreadable or empty, and is noted. Settle
// then reads it, and starts the report over.
#pragma once

#include <map>
#include <string>
#include <type_traits>
#include <vector>

#include "kube/tasks/task_client.h"

namespace nsctl::kube {

class ObjectCache {
 public:
  enum class Detail { kWhole, kMetadata, kStatusOnly };

  struct Collection {
    // If this is an error, `items` may lack some.
    absl::Status status;
    std::vector<Json> items;
  };

  ObjectCache(TaskClient& client, const Discovered& discovered)
      : client_(client), discovered_(discovered) {}

  const TaskClient& client() const { return client_; }
  const Discovered& discovered() const { return discovered_; }

  const absl::StatusOr<Json>& Get(const std::string& path);
  // Null where the object could not be read.
  const Json& GetOrNull(const std::string& path);
  const Collection& List(const std::string& path, Detail detail = Detail::kWhole);
  // By the name of a cluster-wide type. One that is not served has no objects.
  const Collection& All(const std::string& type);

  // One object, from the list of its type. A proxy may narrow a list, so one that is not in there
  // is asked for by name. Only that can end in NotFound.
  absl::StatusOr<const Json*> Lookup(const ResourceType& type, const std::string& ns,
                                     const std::string& name, Detail detail = Detail::kWhole);

  // Whether a GET of any path succeeds, and soon.
  const absl::Status& Probe(const std::string& path) {
    return List(path, Detail::kStatusOnly).status;
  }

  // Runs `report` until it has had all that it asks for.
  template <typename Report>
  Task<std::invoke_result_t<Report>> Settle(Report report) {
    while (true) {
      std::invoke_result_t<Report> result = report();
      if (missing_objects_.empty() && missing_collections_.empty()) co_return result;
      co_await ReadMissing();
    }
  }

 private:
  using CollectionKey = std::pair<std::string, Detail>;

  Task<void> ReadMissing();
  Handle StartList(const CollectionKey& key, const std::function<void()>& finished);

  TaskClient& client_;
  const Discovered& discovered_;
  const Json null_;
  const Collection none_;
  std::map<std::string, absl::StatusOr<Json>> objects_;
  std::map<CollectionKey, Collection> collections_;
  // For Lookup: the items of collections that have been read, by name.
  std::map<const Collection*, std::map<std::string, const Json*>> indexes_;
  std::vector<Call> missing_objects_;
  std::vector<CollectionKey> missing_collections_;
};

// The type that an owner reference, or anything else with an apiVersion and a kind, names. Null if
// it is not among `types`.
TypeRef TypeNamedBy(const Json& reference, const std::map<std::string, TypeRef>& types);

}  // namespace nsctl::kube
