// The table that `kubectl get namespaces` asks for.
#pragma once

#include <string>
#include <vector>

#include "storage/object.h"

namespace nsctl::fake {

// `include` is the request's includeObject: "None", "Object", or else the metadata.
std::string NamespaceTable(const std::vector<const Object*>& namespaces,
                           const json::object& metadata, std::string_view include, WallTime now);

}  // namespace nsctl::fake
