#include "nearest.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace nsctl::cli {

std::size_t EditDistance(std::string_view from, std::string_view to) {
  // No known name is longer, and the cost is the product of the lengths.
  constexpr std::size_t kLongestName = 64;
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from.substr(0, kLongestName)) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replace = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replace, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string Nearest(std::string_view name, const std::vector<std::string>& known) {
  return *std::min_element(known.begin(), known.end(), [&](const auto& a, const auto& b) {
    return EditDistance(name, a) < EditDistance(name, b);
  });
}

}  // namespace nsctl::cli
