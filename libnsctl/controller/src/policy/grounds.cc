#include "policy/grounds.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace nsctl::policy {
namespace {

// Empty if nothing speaks against there being no stock controller.
std::string_view SignOfStock(const GroundsFacts& facts) {
  if (facts.stock_user_named) return "fence.stock_user names it";
  if (facts.control_plane == nullptr) return "the control plane has not been read";
  return facts.control_plane->sign_of_stock.empty() ? facts.seen_of_stock
                                                    : facts.control_plane->sign_of_stock;
}

}  // namespace

Grounds GroundsFor(const GroundsFacts& facts) {
  if (facts.declared) return Grounds::kDeclared;
  if (WhyNotFenced(facts).empty()) return Grounds::kFenced;
  if (!SignOfStock(facts).empty()) return Grounds::kNone;
  return facts.waited ? Grounds::kNoStock : Grounds::kAwaitingStock;
}

std::string WhyNotFenced(const GroundsFacts& facts) {
  if (facts.control_plane == nullptr) return "the fence has not been read since the hold ended";
  if (!facts.control_plane->fence_flaw.empty()) return facts.control_plane->fence_flaw;
  // The probe shows that the fence works, but not who the stock controller is.
  if (!facts.control_plane->stock_account && !facts.stock_user_named) {
    return "the fence may miss the stock controller, whose service account cannot be found; name "
           "its user with --stock-user, there and for `nsctl fence`";
  }
  if (!facts.missed_user.empty()) {
    return fmt::format(
        "the fence misses the stock controller, which works as \"{}\"; name that "
        "user with --stock-user, there and for `nsctl fence`",
        facts.missed_user);
  }
  if (!facts.unfenced_groups.empty()) {
    return fmt::format(
        "the fence may not reach aggregated APIs; if their servers enforce admission policies, "
        "pass --fenced-groups={}",
        fmt::join(facts.unfenced_groups, ","));
  }
  return facts.fence_opened ? "the fence has been opened here, for an object that came late" : "";
}

std::string WhyLeftToStock(const GroundsFacts& facts) {
  const std::string_view sign = SignOfStock(facts);
  const std::string stock = sign.empty() ? "none is seen, and nsctl waits once to be sure"
                                         : fmt::format("one may run: {}", sign);
  const bool installed = facts.control_plane != nullptr && facts.control_plane->fence_installed;
  return fmt::format(
      "left to the stock controller, as {}; {}{}{}; or, if no stock controller runs or "
      "names are never reused, pass --guard-reused-names=false",
      WhyNotFenced(facts), stock, kCuresBegin, installed ? "mend that" : kCureByFence);
}

Duration WaitForStock(std::int64_t terminating) {
  return std::chrono::seconds(std::min<std::int64_t>(15 + 2 * terminating, 60));
}

std::vector<std::string> UnfencedGroups(const kube::Discovered& discovered,
                                        std::span<const std::string> stateless,
                                        std::span<const std::string> vouched) {
  std::vector<std::string> groups;
  for (const auto& [name, type] : discovered.types) {
    const auto lacks = [&group = type->group](const auto& list) {
      return std::ranges::find(list, group) == list.end();
    };
    if (type->aggregated && lacks(stateless) && lacks(vouched) && lacks(groups)) {
      groups.push_back(type->group);
    }
  }
  return groups;
}

}  // namespace nsctl::policy
