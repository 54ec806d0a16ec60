// What a Namespace object says about its deletion, beyond its ObjectMeta.
#pragma once

#include "kube/label_selector.h"

namespace nsctl::kube {

struct NamespaceState {
  Labels labels;
  bool has_our_finalizer = false;
  std::string deleted_at;
  // One of those that would keep it without ours.
  std::string other_finalizer;

  bool operator==(const NamespaceState&) const = default;
};

}  // namespace nsctl::kube
