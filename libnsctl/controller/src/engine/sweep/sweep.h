// The passes of namespaces that fell due together, with the one discovery and the one census that
// they share. Each moves on as its own answers arrive, so a slow type or a huge namespace delays no
// other.
#pragma once

#include <memory>
#include <vector>

#include "engine/sweep/pass.h"

namespace nsctl::controller {

class Sweep : public std::enable_shared_from_this<Sweep> {
 public:
  Sweep(Services& services, Priority priority);

  // Before Start. The Handle cancels the pass, and the sweep ends with the last of them.
  Handle Add(PassParams params);

  // The sweep uses a discovery and a check of the fence that began no earlier than `not_before`.
  void Start(TimePoint not_before);

 private:
  // Runs for each of the two answers that Start asks for, and acts on the last.
  void TakeCensus();

  Services& services_;
  Priority priority_;
  Handle discovery_;
  Handle terms_;
  int awaited_ = 2;
  absl::StatusOr<SnapshotRef> snapshot_;
  Census census_;
  // Declared after the census, because a pass withdraws from it when destroyed. Null once a pass
  // has ended.
  std::vector<std::unique_ptr<Pass>> passes_;
};

}  // namespace nsctl::controller
