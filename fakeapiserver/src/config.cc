#include "nsctl/fake/config.h"

#include <array>

namespace nsctl::fake {

std::string_view VerbName(Verb verb) {
  static constexpr std::array<std::string_view, 8> kNames = {
      "get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"};
  return kNames.at(static_cast<std::size_t>(verb));
}

// Processor times are those that `calibrate_fake costs` printed. A watch is taken
// to cost as much to open as a list.
CostConfig TwoCoreLoopbackCost() {
  using std::chrono::microseconds;
  return {.round_trip = microseconds(100),
          .per_verb = {{Verb::kGet, microseconds(520)},
                       {Verb::kList, microseconds(620)},
                       {Verb::kWatch, microseconds(620)},
                       {Verb::kCreate, microseconds(1300)},
                       {Verb::kUpdate, microseconds(1170)},
                       {Verb::kPatch, microseconds(1200)},
                       {Verb::kDelete, microseconds(1160)},
                       {Verb::kDeleteCollection, microseconds(630)}},
          .per_item_listed = microseconds(9),
          .per_item_deleted = microseconds(1220),
          .cache_catch_up_interval = std::chrono::milliseconds(100),
          .cores = 2,
          .seats = 600};
}

// Assumed, not measured: the processor is shared with the rest of the control
// plane, and etcd writes to a network disk. Releases of that time read consistent
// lists straight from etcd, so no list waits for a cache.
CostConfig OneCoreMasterCost() {
  using std::chrono::microseconds;
  return {.round_trip = microseconds(100),
          .per_verb = {{Verb::kGet, microseconds(2700)},
                       {Verb::kList, microseconds(3600)},
                       {Verb::kWatch, microseconds(3000)},
                       {Verb::kCreate, microseconds(7500)},
                       {Verb::kUpdate, microseconds(9000)},
                       {Verb::kPatch, microseconds(9000)},
                       {Verb::kDelete, microseconds(9000)},
                       {Verb::kDeleteCollection, microseconds(4200)}},
          .per_item_listed = microseconds(60),
          .per_item_deleted = microseconds(4500),
          .cores = 1,
          .seats = 600};
}

}  // namespace nsctl::fake
