// What deleting namespaces would remove, break and leave behind. It sends only GET requests.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "nsctl/delete.h"
#include "tools/blocking_client.h"

namespace nsctl::tools {

struct Preview {
  DeletionPreview content;
  // Numbers of objects, by the third party's finalizer that they carry.
  std::map<std::string, std::int64_t> finalizers;
};

absl::StatusOr<Preview> PreviewDeletion(BlockingClient& client, const DeletionPlan& plan,
                                        const DeleteOptions& options);

// Cluster-wide objects that the deletion affects. Each has the namespace that it is tied to.
struct SideEffects {
  // Webhook configurations, APIServices and CRDs that call a Service in there.
  std::vector<ObjectRef> served_from_inside;
  // PersistentVolumes that outlive their claims.
  std::vector<ObjectRef> retained_volumes;
  std::vector<Unreadable> unchecked;
};

SideEffects FindSideEffects(BlockingClient& client, const DeletionPlan& plan);

}  // namespace nsctl::tools
