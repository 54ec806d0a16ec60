// Go's JSON is wider than our parsers': the apiserver passes some fields through as they were
// sent, with numbers of any size, 10,000 levels of nesting, and bytes that are not UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace nsctl::kube {

// An update without managedFields keeps the stored one, so an object that is to be written back
// loses nothing if they are dropped.
enum class ManagedFields { kKeep, kDrop };

// For a second try after a parser has refused `json`. Bad bytes and unpaired surrogates become
// U+FFFD, as when Go reads them. Numbers other than 64-bit integers, and whatever is nested very
// deeply, become null. What is not JSON for another reason still is not.
std::string RepairJson(std::string_view json, ManagedFields managed_fields);

}  // namespace nsctl::kube
