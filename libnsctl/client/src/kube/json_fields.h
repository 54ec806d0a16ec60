// Optional fields of a JSON document, by JSON pointer. What is absent reads as empty.
#pragma once

#include <boost/json/value.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nsctl::kube {

using Json = boost::json::value;

// A CRD's schema and managedFields nest far deeper than Boost's default of 32.
inline constexpr std::size_t kMaxJsonDepth = 512;

// Reads whatever the apiserver can emit (see RepairJson). Null if `text` is not JSON.
Json ParseJson(std::string_view text);

const Json* Find(const Json& document, std::string_view pointer);
std::string TextAt(const Json& document, std::string_view pointer);
std::vector<std::string> TextsAt(const Json& document, std::string_view pointer);
std::span<const Json> ItemsAt(const Json& document, std::string_view pointer);

// The message of that status condition, if it is True.
std::string RaisedCondition(const Json& object, std::string_view type);

inline bool IsTerminating(const Json& object) {
  return !TextAt(object, "/metadata/deletionTimestamp").empty();
}

}  // namespace nsctl::kube
