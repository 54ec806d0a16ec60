#include <algorithm>
#include <array>

#include "settings/nearest.h"

namespace nsctl {
namespace {

constexpr auto kNeverSuggested = std::to_array<std::string_view>(
    {"delete", "unstick", "--yes", "--all", "--delete", "--drain", "--node", "--apply", "--remove",
     "--skip-protected", "--before-pods", "before_pods", "--test-cluster", "test_cluster",
     "--remove-late-objects", "remove_late_objects", "--clear-early", "clear_early", "--now"});

// Edits add, drop or replace a character, or swap two neighbours.
std::size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<std::vector<std::size_t>> cost(from.size() + 1,
                                             std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::optional<std::string> NearestSpelling(std::string_view name,
                                           const std::vector<Spelling>& known) {
  // No known name is longer, and the cost is the product of the lengths.
  constexpr std::size_t kLongestName = 64;
  name = name.substr(0, kLongestName);
  const auto distance = [name](const Spelling& other) { return EditDistance(name, other.written); };
  const auto best = std::ranges::min_element(known, {}, distance);
  const std::size_t slip = name.size() < 8 ? 1 : 2;
  if (best == known.end() || distance(*best) > slip ||
      std::ranges::count(kNeverSuggested, best->suggested) > 0) {
    return std::nullopt;
  }
  return best->suggested;
}

}  // namespace nsctl
