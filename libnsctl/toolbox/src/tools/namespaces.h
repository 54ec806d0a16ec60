// Reads the namespaces that a user chose.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "deletion/namespace_reads.h"
#include "tools/common.h"

namespace nsctl::tools {

// By name. One that was named and does not exist is null, and keeps its pin.
using NamespaceObjects = std::map<std::string, Json>;

// "shop@3f9c21ab" as a name and the start of a UID, which is empty if there is no pin.
NamespaceRef SplitPin(const std::string& operand);

// Refuses a bad name or pin, a bad selector, and names together with a selector.
absl::Status ValidateQuery(const NamespaceQuery& query);

// With no names it lists: all that match the selector, or of those the terminating ones.
enum class Listed { kAll, kTerminating };
Task<absl::StatusOr<NamespaceObjects>> ReadNamespaces(TaskClient& client,
                                                      const NamespaceQuery& query,
                                                      Listed listed = Listed::kAll);

std::vector<std::string> NamesOf(const std::vector<NamespaceRef>& namespaces);
ObjectRef AsObject(const NamespaceRef& ns);

}  // namespace nsctl::tools
