// Lists an enum's values, from the one place that must name them all.
#pragma once

#include <vector>

#include "nsctl/names.h"

namespace nsctl {

template <typename Enum>
std::vector<Enum> Enumerators() {
  std::vector<Enum> values;
  for (int i = 0; !NameOf(static_cast<Enum>(i)).empty(); ++i)
    values.push_back(static_cast<Enum>(i));
  return values;
}

}  // namespace nsctl
