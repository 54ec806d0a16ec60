// Reads Namespaces by name.
#pragma once

#include <string>
#include <vector>

#include "deletion/common.h"
#include "kube/label_selector.h"

namespace nsctl::deletion {

absl::Status ValidateNamespaceName(const std::string& name);

// One GET for each name, in order. Unlike a list, which a proxy may narrow, it can show absence.
Task<std::vector<absl::StatusOr<Json>>> GetNamespaces(TaskClient& client,
                                                      const std::vector<std::string>& names);

// NotFound also means that its name has been reused, unless the UID is empty.
Task<absl::StatusOr<Json>> ReadAgain(TaskClient& client, const NamespaceRef& ns);

kube::Labels LabelsOf(const Json& object);

}  // namespace nsctl::deletion
