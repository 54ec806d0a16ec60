// Deletes one type's objects in one namespace, by that namespace's path alone
// (safety rule 3). Its success proves nothing; only a later read does.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "controller/semaphore.h"
#include "controller/stall_memory.h"

namespace nsctl::core {

struct PurgeOrder {
  TypeRef type;
  std::string ns;
  // As last counted, if they were.
  std::optional<std::int64_t> objects;
  // The server may choose its victims from its cache as it stands, which spares
  // it a round trip to etcd and a wait of up to 100 ms.
  bool may_be_stale = false;
  // Afterwards, remove built-in finalizers. For test clusters only.
  bool release = false;
  // The type is known to hang, so its latency is no sign of overload.
  bool quarantined = false;
  int page_size = 0;
  Lane lane = Lane::kDelete;
  kube::Gate gate;
};

// Takes one of `permits` for each write. DeadlineExceeded means that a page was
// too large to delete in time. A write that hangs is recorded in `stalls`, and
// ends a purge that is not quarantined.
Handle RunPurge(Context& context, Semaphore& permits, StallMemory& stalls, PurgeOrder order,
                std::function<void(absl::Status)> done);

// One deletecollection of everything, from the server's cache if `may_be_stale`.
kube::Call DeleteCollectionCall(const Context& context, const PurgeOrder& order);

}  // namespace nsctl::core
