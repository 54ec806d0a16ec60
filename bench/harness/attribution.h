// Works out who finalized a live run's namespaces, since a cluster may have more than one
// controller for them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "arena/client.h"
#include "common/watch.h"
#include "nsctl/bench.h"

namespace nsctl::bench {

inline constexpr const char* kFinalizedByThisNsctl = "finalized_by_this_nsctl";
inline constexpr const char* kFinalizedByStock = "finalized_by_stock";
inline constexpr const char* kFinalizedByAnother = "finalized_by_another";

// An apiserver shows nobody the write that removes a namespace, so this goes by its last state.
class Attribution {
 public:
  // It follows the namespaces that have this label.
  Attribution(Client& client, const std::string& selector);

  // Adds the figures above for those of `namespaces` that have gone. `by_this_nsctl` is absent in
  // stock's run. Returns a note if another controller had a hand in the run.
  std::string AddTo(Result::Run& run, const std::vector<std::string>& namespaces,
                    const std::optional<std::set<std::string>>& by_this_nsctl);

 private:
  struct Signs {
    bool of_stocks_finalize = false;
    bool of_an_nsctl = false;
  };
  static Signs SignsIn(const boost::json::value& last_state);

  Client& client_;
  // By name.
  std::map<std::string, Signs> gone_;
  Watch watch_;
};

}  // namespace nsctl::bench
