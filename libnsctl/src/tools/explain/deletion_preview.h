// What deleting namespaces would remove from them. It sends only GET requests.
#pragma once

#include "nsctl/delete.h"
#include "tools/client.h"

namespace nsctl::tools {

Task<absl::StatusOr<DeletionPreview>> PreviewDeletion(Client& client, const DeletionPlan& plan,
                                                      const DeleteOptions& options);

}  // namespace nsctl::tools
