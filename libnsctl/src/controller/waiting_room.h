// Decides when a blocked namespace is tried again: at once when its last blocker
// goes or a dead API changes, and otherwise after a backoff.
#pragma once

#include "controller/blocker_polls.h"
#include "controller/blocker_watches.h"
#include "controller/pass.h"
#include "controller/timetable.h"

namespace nsctl::core {

class WaitingRoom {
 public:
  // A job booked in `fresh` gets a full pass; one in `retries` only a recheck.
  WaitingRoom(Context& context, JobTable& jobs, DiscoveryCache& discovery, Planner& planner,
              Timetable& fresh, Timetable& retries)
      : context_(context),
        jobs_(jobs),
        discovery_(discovery),
        fresh_(fresh),
        retries_(retries),
        watches_(context),
        polls_(context, planner) {}

  // Books the job's next pass, and tells the observer.
  void Admit(Job& job, const PassResult& result);

  // The apiserver is back, so what failed for want of it need not wait any longer.
  void RetryFailures();

 private:
  enum class Coverage { kWatched, kNewlyWatched, kUnwatched };

  Coverage WatchBlockers(Job& job, const Findings& findings);
  void OnChange(Job& job, Blockage::Watched& watched, BlockerWatches::Change change);
  void PollDiscoveryAfter(Duration delay);
  void OnPolled(const absl::StatusOr<SnapshotRef>& snapshot);

  Context& context_;
  JobTable& jobs_;
  DiscoveryCache& discovery_;
  Timetable& fresh_;
  Timetable& retries_;
  BlockerWatches watches_;
  BlockerPolls polls_;
  std::optional<Handle> discovery_poll_;
};

}  // namespace nsctl::core
