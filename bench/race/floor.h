// The least that any controller could do: it is told what each namespace holds, and sends one
// deletecollection for each type there and then the finalize. It proves nothing.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "common/namespace_watch.h"
#include "common/operations.h"
#include "race/loop_thread.h"
#include "race/workloads.h"
#include "support/admin_client.h"

namespace nsctl::bench {

// Works on a thread of its own.
class Floor {
 public:
  // Returns once it is watching. If it `clears_early`, only the finalize waits for the hold.
  Floor(const ClusterConfig& cluster, const Workload& workload, bool clears_early);

  // Throws what stopped it, if anything has.
  void Check() { thread_->Check(); }

 private:
  struct Step {
    Request request;
    std::function<void()> then;
  };

  struct Progress {
    std::set<std::string> collections_left;
    bool deleted = false;
    bool hold_is_over = false;
    Request finalize;
  };

  void OnEvent(const NamespaceEvent& event);
  void Empty(Progress& progress);
  void FinalizeIfDue(const Progress& progress);
  void SendMore();

  test::AdminClient client_;
  Operations operations_;
  bool clears_early_;
  std::map<std::string, Progress> namespaces_;
  std::deque<Step> steps_;
  int in_flight_ = 0;
  bool watching_ = false;
  NamespaceWatch watch_;
  std::optional<LoopThread> thread_;
};

}  // namespace nsctl::bench
