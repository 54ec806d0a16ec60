// Turns what a pass found into the stock controller's five status conditions.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "policy/object_counts.h"
#include "policy/snapshot.h"

namespace nsctl::policy {

// A type that was not proven empty.
struct Leftover {
  kube::TypeRef type;
  // Absent if it could not be read.
  std::optional<ObjectCounts> counts;
  // OK if there is nothing to do but wait.
  absl::Status error;
};

struct Findings {
  absl::StatusOr<SnapshotRef> discovery;
  std::vector<Leftover> leftovers;
  // More may remain: of types that come later, or that the pass did not cover.
  bool partial = false;

  bool DiscoveryFailed() const { return !discovery.ok() || !(*discovery)->DeadApis().empty(); }
  bool Clean() const { return !DiscoveryFailed() && leftovers.empty(); }
};

struct Condition {
  std::string_view type;
  // "True", "False", or "Unknown" where False would claim more than was seen.
  std::string_view status;
  std::string_view reason;
  std::string message;
};

// nsctl's own, sixth condition. True while it leaves the finalize to the stock controller. False
// once it has found that there is none, which tells other nsctls whose finalize comes next.
inline constexpr std::string_view kLeftToStockCondition = "NamespaceDeletionLeftToStock";

// The type of the condition in which a clean-up step's last error is recorded.
inline std::string StepFailureCondition(const std::string& finalizer) {
  return finalizer + "-failure";
}

using Conditions = std::array<Condition, 5>;

Conditions ConditionsFor(const Findings& findings);

}  // namespace nsctl::policy
