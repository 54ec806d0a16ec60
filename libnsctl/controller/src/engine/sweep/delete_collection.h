// Deletes one type's objects in one namespace. Its success proves nothing; only a later read does.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/services.h"

namespace nsctl::controller {

struct DeleteCollectionParams {
  struct Listed {
    std::vector<policy::ObjectId> objects;
    // When that list ended.
    TimePoint at;
  };

  TypeRef type;
  policy::CollectionPlan plan;
  TimePoint work_began;
  // The server may choose its victims from its cache as it stands, which spares
  // it a round trip to etcd and a wait of up to 100 ms.
  bool may_be_stale = false;
  // Afterwards, remove built-in finalizers. For test clusters only.
  bool release = false;
  // If set, only the objects that match it are deleted, page by page.
  std::string field_selector;
  // Asked before each page after the first.
  std::function<bool()> goes_on = [] { return true; };
  // Told how many objects each successful delete covered. It must not cancel the deletion.
  std::function<void(std::int64_t)> on_accepted = [](std::int64_t) {};
  // All that there is to delete, if that is known.
  std::optional<Listed> listed;
};

// DeadlineExceeded means that a page was too large
// to delete in time. It may stop early, and OK, when the rest is better done in another
// lane or by another method.
Handle DeleteCollection(Services& services, const NamespaceRecord& ns,
                        DeleteCollectionParams params, Done<absl::Status> done);

}  // namespace nsctl::controller
