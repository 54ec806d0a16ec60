// Suggestions for mistyped names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nsctl::cli {

// The number of one-character edits between two names.
std::size_t EditDistance(std::string_view from, std::string_view to);

// The first of `known`, which must not be empty, that is fewest edits from `name`.
std::string Nearest(std::string_view name, const std::vector<std::string>& known);

}  // namespace nsctl::cli
