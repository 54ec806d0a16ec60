// What a Namespace object says about its deletion, beyond its ObjectMeta.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "kube/label_selector.h"

namespace nsctl::kube {

struct NamespaceState {
  Labels labels;
  bool has_our_finalizer = false;
  std::optional<std::chrono::system_clock::time_point> created_at;
  std::optional<std::chrono::system_clock::time_point> deleted_at;
  // For comparing: the type, status, reason and message of each of the five deletion conditions
  // that is present, in a fixed order. Empty until a controller has written one.
  std::string conditions;
  // One of the three ...Failure conditions is True.
  bool reports_failure = false;

  bool operator==(const NamespaceState&) const = default;
};

}  // namespace nsctl::kube
