// The rules of admission webhooks and policies.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "kube/json_fields.h"

namespace nsctl::kube {

// Whether any of them can match that operation, such as "DELETE", on some object in a namespace.
inline bool CoversNamespaced(std::span<const Json> rules, std::string_view operation) {
  return std::ranges::any_of(rules, [operation](const Json& rule) {
    return TextAt(rule, "/scope") != "Cluster" &&
           std::ranges::any_of(TextsAt(rule, "/operations"), [operation](const std::string& named) {
             return named == operation || named == "*";
           });
  });
}

}  // namespace nsctl::kube
