// Finds the resource types that a user means by a name.
#pragma once

#include <string_view>
#include <vector>

#include "kube/discovered.h"

namespace nsctl::kube {

// Reads `name` as kubectl does: a plural, singular, kind or short name in any case, alone or with
// ".group", the start of a group, or ".version.group". That gives at most one type: where several
// match, the one that kubectl would take. "*.example.com" gives every type of that group.
std::vector<TypeRef> ResolveTypeName(const Discovered& discovered, std::string_view name);

}  // namespace nsctl::kube
