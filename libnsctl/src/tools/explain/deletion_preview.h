// What deleting namespaces would remove, break and leave behind. It sends only GET requests.
#pragma once

#include "nsctl/delete.h"
#include "tools/client.h"

namespace nsctl::tools {

Task<absl::StatusOr<DeletionPreview>> PreviewDeletion(Client& client, const DeletionPlan& plan,
                                                      const DeleteOptions& options);
Task<absl::StatusOr<SideEffects>> FindSideEffects(Client& client, const DeletionPlan& plan);

}  // namespace nsctl::tools
