// Suggestions for mistyped names.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nsctl {

struct Spelling {
  // What may have been meant, and what to suggest in that case.
  std::string written;
  std::string suggested = written;
};

// The suggestion for the first of `known` that is fewest edits from `name`, if that is only a slip
// away. Nothing that deletes, or that drops a safeguard, is ever suggested.
std::optional<std::string> NearestSpelling(std::string_view name,
                                           const std::vector<Spelling>& known);

}  // namespace nsctl
