// What the reader and the writer of the config file share.
#pragma once

#include <algorithm>

#include "nsctl/settings.h"

namespace nsctl {

inline constexpr int kConfigVersion = 1;

// Leaves both lists of `settings` with the names of either, each once.
inline void UniteProtections(Settings& settings) {
  std::vector<std::string>& united = settings.protected_namespaces;
  for (const std::string& name : settings.controller.protected_namespaces) {
    if (std::ranges::count(united, name) == 0) united.push_back(name);
  }
  settings.controller.protected_namespaces = united;
}

}  // namespace nsctl
