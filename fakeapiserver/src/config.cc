#include "nsctl/fake/config.h"

#include <array>

namespace nsctl::fake {

std::string_view VerbName(Verb verb) {
  static constexpr std::array<std::string_view, 8> kNames = {
      "get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"};
  return kNames.at(static_cast<std::size_t>(verb));
}

CostConfig TwoCoreLoopbackCost() {
  using std::chrono::microseconds;
  return {.round_trip = microseconds(100),
          .per_verb = {{Verb::kGet, microseconds(900)},
                       {Verb::kList, microseconds(1200)},
                       {Verb::kWatch, microseconds(1000)},
                       {Verb::kCreate, microseconds(2500)},
                       {Verb::kUpdate, microseconds(3000)},
                       {Verb::kPatch, microseconds(3000)},
                       {Verb::kDelete, microseconds(3000)},
                       {Verb::kDeleteCollection, microseconds(1400)}},
          .per_item_listed = microseconds(20),
          .per_item_deleted = microseconds(1500),
          .cache_catch_up_interval = std::chrono::milliseconds(100),
          .cores = 2,
          .seats = 600};
}

CostConfig OneCoreMasterCost() {
  // An assumption, not a measurement: the processor is shared with the rest of
  // the control plane, and etcd writes to a network disk.
  constexpr int kSlowdown = 3;
  CostConfig cost = TwoCoreLoopbackCost();
  for (auto& [verb, time] : cost.per_verb) time *= kSlowdown;
  cost.per_item_listed *= kSlowdown;
  cost.per_item_deleted *= kSlowdown;
  // Releases of that time read consistent lists straight from etcd.
  cost.cache_catch_up_interval = Duration::zero();
  cost.cores = 1;
  return cost;
}

}  // namespace nsctl::fake
