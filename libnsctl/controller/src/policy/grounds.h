// On what grounds a namespace's name may be freed (safety rule 8). None of them is a guess at
// where another process has got to.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "kube/discovered.h"
#include "policy/control_plane_facts.h"

namespace nsctl::policy {

// The fence tells an object of a new namespace of the same name from a late object by 3 s.
// Timestamps have whole seconds, and apiservers' clocks differ, so under it no name is freed sooner
// after the deletion than this.
inline constexpr Duration kEarliestFencedFinalize = std::chrono::seconds(5);

// In WhyLeftToStock, the cures follow the reasons. The first constant begins the cures, and the
// second occurs in only one of them.
inline constexpr std::string_view kCuresBegin = ". To let nsctl finalize, ";
inline constexpr std::string_view kCureByFence = "install the fence with `nsctl fence --apply`";

enum class Grounds : std::uint8_t {
  // The namespace is left to the stock controller.
  kNone,
  // The same, but it will be kNoStock if stock does not show itself.
  kAwaitingStock,
  kFenced,
  kDeclared,
  kNoStock,
};

struct GroundsFacts {
  // The user has said that no reused name needs guarding.
  bool declared = false;
  // The user has said who the stock controller is.
  bool stock_user_named = false;
  // From a check that began after the namespace's hold, if nothing has changed since.
  const ControlPlaneFacts* control_plane = nullptr;
  std::span<const std::string> unfenced_groups;
  // The fence has refused in this namespace, and so lets more through there.
  bool fence_opened = false;
  // A user that the stock controller has been seen to work as, and that the fence does not name.
  std::string_view missed_user;
  // What another namespace controller has been seen to do; empty if nothing.
  std::string_view seen_of_stock;
  // An emptied namespace has had the one wait for stock.
  bool waited = false;
};

constexpr bool MayFinalize(Grounds grounds) {
  return grounds != Grounds::kNone && grounds != Grounds::kAwaitingStock;
}

// Otherwise objects go by UID, as a late deletecollection could hit a new namespace of the same
// name.
constexpr bool MayDeleteByName(Grounds grounds) {
  return grounds == Grounds::kFenced || grounds == Grounds::kDeclared;
}

Grounds GroundsFor(const GroundsFacts& facts);

// Empty if the fence covers the namespace.
std::string WhyNotFenced(const GroundsFacts& facts);

// For people, where GroundsFor gives no grounds: the reasons, and the cures.
std::string WhyLeftToStock(const GroundsFacts& facts);

// How long an emptied namespace waits for a stock controller that has left no trace. Its workers
// share a rate limit, so its first pass ends later the more namespaces there are.
Duration WaitForStock(std::int64_t terminating);

// The aggregated groups that store namespaced objects, less those that `vouched` names. Their
// servers admit their own requests, and may run no policy.
std::vector<std::string> UnfencedGroups(const kube::Discovered& discovered,
                                        std::span<const std::string> stateless,
                                        std::span<const std::string> vouched);

}  // namespace nsctl::policy
