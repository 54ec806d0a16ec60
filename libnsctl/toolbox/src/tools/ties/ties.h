// The one picture of what namespaces are tied to. It takes only GET requests.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "nsctl/delete.h"
#include "tools/common.h"

namespace nsctl::tools {

// These two are reports for ObjectCache::Settle. Ties come in order of fate and kind.

// What deleting these namespaces does, also through the namespaces that go with them.
SideEffects TiesOf(ObjectCache& cluster, const std::vector<std::string>& going);
// What still hangs on namespaces other than these.
SideEffects TiesOutside(ObjectCache& cluster, const std::set<std::string>& existing);

Task<absl::StatusOr<SideEffects>> FindSideEffects(TaskClient& client, const DeletionPlan& plan);

}  // namespace nsctl::tools
