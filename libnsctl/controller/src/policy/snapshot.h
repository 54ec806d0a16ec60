// The cluster's types at one moment, and how a sweep treats each.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "kube/discovered.h"

namespace nsctl::policy {

// An index into Snapshot::types.
using TypeId = std::uint32_t;

struct SweptType {
  kube::TypeRef type;
  std::string name;
  // It is deleted only once every type of a lower tier is proven gone. Pods alone
  // are tier 0 (safety rule 5).
  int tier = 0;
  // Some tier follows it.
  bool leads = false;
  // The census reads it. Otherwise it is deleted unasked.
  bool counted = false;
  // `clear_early` may delete it during the hold.
  bool clears_early = false;
  // Events are one store under two names. Reading the second only once the first is
  // empty saves a delete in nearly every namespace.
  std::optional<TypeId> alias;
  bool is_alias = false;
};

struct Snapshot {
  // The settings are those of ControllerConfig.
  static Snapshot Of(kube::Discovered found, bool census, const std::vector<std::string>& order,
                     const std::vector<std::string>& before_pods);

  std::vector<std::string> DeadApis() const;
  // Whether a namespace that is empty of these types is also empty of every type in `later`.
  bool Covers(const Snapshot& later) const;

  // `failed` leaves out the stateless groups.
  kube::Discovered found;
  // In the order in which the census asks.
  std::vector<SweptType> types;
  std::vector<kube::TypeRef> before_pods;
  // Entries of those two settings that name no type.
  std::vector<std::string> unmatched_names;
  // See UnfencedGroups.
  std::vector<std::string> unfenced_groups;
  // Of the fetch.
  TimePoint began;
  TimePoint ended;
};

using SnapshotRef = std::shared_ptr<const Snapshot>;

}  // namespace nsctl::policy
