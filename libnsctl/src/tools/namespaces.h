// Reads the namespaces that a user chose.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/label_selector.h"
#include "tools/client.h"

namespace nsctl::tools {

// By name. One that was named and does not exist is null, and keeps its pin.
using NamespaceObjects = std::map<std::string, Json>;

absl::Status ValidateNamespaceName(const std::string& name);

// "shop@3f9c21ab" as a name and the start of a UID, which is empty if there is no pin.
NamespaceRef SplitPin(const std::string& operand);

// Refuses a bad name or pin, a bad selector, and names together with a selector.
absl::Status ValidateQuery(const NamespaceQuery& query);

// One GET for each name, in order. Unlike a list, which a proxy may narrow, it can show absence.
Task<std::vector<absl::StatusOr<Json>>> GetNamespaces(Client& client,
                                                      const std::vector<std::string>& names);

// With no names it lists: all that match the selector, or of those the terminating ones.
enum class Listed { kAll, kTerminating };
Task<absl::StatusOr<NamespaceObjects>> ReadNamespaces(Client& client, const NamespaceQuery& query,
                                                      Listed listed = Listed::kAll);

// NotFound also means that its name has been reused, unless the UID is empty.
Task<absl::StatusOr<Json>> ReadAgain(Client& client, const NamespaceRef& ns);

std::vector<std::string> NamesOf(const std::vector<NamespaceRef>& namespaces);
ObjectRef AsObject(const NamespaceRef& ns);
kube::Labels LabelsOf(const Json& object);

}  // namespace nsctl::tools
