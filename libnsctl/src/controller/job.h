// What the controller knows about one terminating namespace. All of it can be
// rebuilt from the apiserver (safety rule 7).
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "controller/context.h"
#include "controller/remembered_object.h"

namespace nsctl::core {

class Pass;

// What a job that had to wait remembers for its next pass.
struct Blockage {
  struct Watched {
    Handle subscription;
    // The watch has ended, or a poll stands in for it, so the next pass subscribes anew.
    bool lost = false;
    // As the last pass counted them, and as the watch has seen go since it began.
    std::int64_t objects = 0;
    std::int64_t removed = 0;
  };

  // The types to read again: those left over, and always pods (rule 5).
  std::set<std::string> types;
  // Content may be waiting behind what was left over, or was never looked at,
  // so a full pass has to follow once `types` are clear.
  bool content_pending = false;
  std::map<std::string, Watched> watched;
  // A watch reported a change since the last pass began.
  bool stirred = false;
  // Group versions that discovery could not resolve.
  std::vector<std::string> dead_apis;
  BlockReason reason = BlockReason::kContentRemains;
  std::string message;
  std::int64_t objects = 0;
  int failures = 0;
};

// Work belongs to a UID: destroying the job cancels all of it (rule 4).
struct Job {
  explicit Job(std::size_t& remembered_bytes) : object(remembered_bytes) {}

  NamespaceRef ref;
  RememberedObject object;
  TimePoint first_seen;
  // When the latest consistent read that showed this UID terminating began.
  std::optional<TimePoint> confirmed_at;

  int passes = 0;
  TimePoint first_pass_at;
  TimePoint last_pass_at;
  // Its place in a Timetable.
  TimePoint due;
  std::uint64_t serial = 0;
  Handle booking;

  // The page that a timeout has cut deletecollection down to; 0 if none has.
  int reduced_page_size = 0;
  // Of the conditions that we last wrote.
  std::size_t conditions_hash = 0;
  std::unique_ptr<Blockage> blockage;

  Handle early_pods;
  bool early_pods_pending = false;
  // Nothing remains but the write that finalizes it.
  bool finalizing = false;
  // Kept only so that a late watch event does not start it again.
  bool finished = false;
  // Last, so that it is cancelled while the rest is still there.
  std::shared_ptr<Pass> pass;
};

struct JobTable {
  Job* Find(std::string_view name) const {
    const auto found = by_name.find(name);
    return found == by_name.end() ? nullptr : found->second.get();
  }

  std::size_t remembered_bytes = 0;
  // Each key views its job's own name.
  std::map<std::string_view, std::unique_ptr<Job>> by_name;
  // Jobs that have been blocked, which send few deletes.
  std::int64_t blocked = 0;
  // Terminating or not.
  std::int64_t namespaces_in_cluster = 0;
};

}  // namespace nsctl::core
