// What deleting namespaces would remove from them. It sends only GET requests.
#pragma once

#include "nsctl/delete.h"
#include "tools/common.h"

namespace nsctl::tools {

Task<absl::StatusOr<DeletionPreview>> PreviewDeletion(TaskClient& client, const DeletionPlan& plan,
                                                      const DeleteOptions& options);

}  // namespace nsctl::tools
