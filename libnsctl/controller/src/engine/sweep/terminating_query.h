// A consistent list of terminating namespaces, whole or by name.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <string_view>

#include "kube/list.h"

namespace nsctl::controller {

// Encoded, it keeps a request line under the 8 KiB that proxies allow.
class NameSet {
 public:
  static constexpr std::size_t kMaxNames = 250;

  // False if it is full.
  bool Add(std::string_view name) {
    if (names_.size() == kMaxNames || bytes_ > kMaxBytes) return false;
    if (names_.insert(name).second) bytes_ += name.size();
    return true;
  }

  const std::set<std::string_view>& names() const { return names_; }

 private:
  static constexpr std::size_t kMaxBytes = 6000;

  std::set<std::string_view> names_;
  std::size_t bytes_ = 0;
};

// Of all, if `only` is empty. The names only narrow the reply, whose UIDs are what counts.
inline kube::ListQuery TerminatingQuery(const NameSet& only, std::string label_selector = {}) {
  if (!only.names().empty()) {
    label_selector += fmt::format("{}kubernetes.io/metadata.name in ({})",
                                  label_selector.empty() ? "" : ",", fmt::join(only.names(), ","));
  }
  return {.path = std::string(kube::kNamespacesPath),
          .metadata_only = false,
          .label_selector = std::move(label_selector),
          .field_selector = "status.phase=Terminating",
          .priority = {kube::Lane::kUrgent}};
}

}  // namespace nsctl::controller
