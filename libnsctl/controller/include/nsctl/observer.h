// How a host program follows a Controller's work. The library prints nothing.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "nsctl/client_config.h"
#include "nsctl/connection.h"

namespace nsctl {

// One life of a namespace: a name can be reused, a UID cannot.
struct NamespaceRef {
  std::string name;
  std::string uid;
};

struct PassStarted {
  NamespaceRef ns;
  // 1 for the first pass over this namespace.
  int pass = 0;
  // From becoming due to now.
  Duration queue_wait{};
};

// Why a namespace has to wait. Where several apply, the last listed is reported.
enum class BlockReason {
  kContentRemains,
  kPodsTerminating,
  kFinalizers,
  kRequestFailed,
  kDiscoveryFailed,
  // It is empty, but only the stock controller may finalize it; see `guard_reused_names`.
  kLeftToStock,
};

// What a namespace waits for. A field that does not apply, or is not known, is empty.
struct Holder {
  // "pods", "widgets.example.com"; "namespaces" for a finalizer of its own.
  std::string type;
  std::string name;
  std::string finalizer;

  auto operator<=>(const Holder&) const = default;
};

struct Blocked {
  NamespaceRef ns;
  BlockReason reason = BlockReason::kContentRemains;
  std::string message;
  // False if this pass found just what the one before it did.
  bool changed = true;
  std::int64_t objects_remaining = 0;
  Duration pass_duration{};
  // The latest that it is tried again; a watch may wake it sooner.
  Duration retry_in{};
  // False if some types could not be read, or were skipped. More than `objects_remaining` may then
  // remain, even if that is zero.
  bool fully_counted = true;
  // One of the objects that remain; if any has a third party's finalizer, such a one.
  Holder holder;
  // If a request failed for want of a right, the authorizer's sentence about the first that did.
  std::string missing_right;
};

enum class Outcome {
  // Proven empty and finalized. It is gone unless a foreign finalizer keeps it. A finalize whose
  // reply was lost counts, once the namespace is seen to have gone.
  kFinalized,
  // It was finalized by someone else, or left the namespace selector.
  kGone,
  // The controller stopped, or lost its lease, first.
  kAbandoned,
};

struct Finished {
  NamespaceRef ns;
  Outcome outcome = Outcome::kFinalized;
  // From first sight of the deletion to the first pass; it includes the hold.
  Duration lag{};
  // From the first pass to now.
  Duration duration{};
  // Of the last pass; zero if none was running.
  Duration pass_duration{};
  // This controller saw it empty after the hold, so whatever it contains now landed late.
  bool proven_empty = false;
};

// Where a deletion's time went.
enum class Stage {
  kHold,
  // Waiting for them to stop.
  kPods,
  // Waiting for those of its objects, or for its own.
  kFinalizers,
  // nsctl's own work, with its queues and retries.
  kDeleting,
  kWaitingForStock,
  // Before this controller first saw it, as after a restart.
  kUnobserved,
};

// A namespace that is being deleted, whoever works on it.
struct Terminating {
  NamespaceRef ns;
  // Since its deletionTimestamp.
  Duration age{};
  // If it has been finalized, the finalizer of its own that keeps it.
  std::string own_finalizer;
};

// How far one deletion has come, from what the controller reads and deletes anyway.
struct NamespaceProgress {
  NamespaceRef ns;
  Stage stage = Stage::kHold;
  // Both are zero until its content has been counted. An object counts as gone once its delete is
  // accepted, and as left again if the next read shows that something keeps it.
  std::int64_t objects_gone = 0;
  std::int64_t objects_left = 0;
};

// One attempt at a clean-up step has ended.
struct StepAttempted {
  NamespaceRef ns;
  std::string finalizer;
  absl::Status status;
  // 1 for this controller's first.
  int attempt = 0;
  Duration duration{};
  // Zero if it succeeded.
  Duration retry_in{};
};

struct StepFailures {
  std::string finalizer;
  int count = 0;
  std::string last_error;

  bool operator==(const StepFailures&) const = default;
};

struct Receipt {
  struct Stages {
    Duration& operator[](Stage stage) { return spent.at(static_cast<std::size_t>(stage)); }
    Duration operator[](Stage stage) const { return spent.at(static_cast<std::size_t>(stage)); }

    std::array<Duration, static_cast<std::size_t>(Stage::kUnobserved) + 1> spent{};
  };

  // From the deletionTimestamp until it was seen to have gone. It may be up to a second short.
  Duration Total() const;

  NamespaceRef ns;
  // kFinalized if this controller did that. With kAbandoned it has not gone, but is followed no
  // longer.
  Outcome outcome = Outcome::kGone;
  Stages stages;
  // What it waited for longest, if for anything.
  Holder holder;
  Duration held_for{};
  // The clean-up steps that failed at least once since this controller saw the deletion.
  std::vector<StepFailures> failed_steps;
};

// For people: "went in 1m20s (hold 5s, finalizers 1m15s); finalizer ... held it for 1m15s".
// With kAbandoned it begins "was abandoned after".
std::string Describe(const Receipt& receipt);

// Objects found in a namespace after it was finalized.
struct OrphansFound {
  NamespaceRef ns;
  // "configmaps", "widgets.example.com".
  std::string type;
  std::int64_t count = 0;
  std::vector<std::string> sample_names;
  // How many of them were deleted, under `remove_late_objects`.
  std::int64_t removed = 0;
};

// Override what you need. Calls come one at a time on the controller's strand,
// must not block or throw, and may call Controller::Stop. Names and messages
// come from the cluster: escape them before they reach a terminal.
class Observer {
 public:
  virtual ~Observer() = default;

  // The controller has listed the namespaces and is at work.
  virtual void OnSynced() {}
  virtual void OnLeadershipChanged(bool /*leading*/) {}

  // For each namespace: OnQueued, then passes, each of which ends in OnBlocked
  // unless the next begins at once, and last exactly one OnFinished.
  virtual void OnQueued(const NamespaceRef& /*ns*/) {}
  virtual void OnPassStarted(const PassStarted& /*event*/) {}
  virtual void OnBlocked(const Blocked& /*event*/) {}
  virtual void OnFinished(const Finished& /*event*/) {}

  virtual void OnOrphansFound(const OrphansFound& /*event*/) {}
  virtual void OnRequestFinished(const RequestFinished& /*event*/) {}

  // A namespace was given a discovery snapshot; `cache_hit` is false for the
  // one namespace that each fetch is charged to.
  virtual void OnDiscoveryUsed(bool /*cache_hit*/) {}

  // Trouble that belongs to no one namespace and is being retried: an apiserver
  // that is down, a dead API.
  virtual void OnWarning(const std::string& /*message*/) {}

  // The last call. OK after Stop; otherwise why the controller gave up.
  virtual void OnStopped(const absl::Status& /*status*/) {}

  // Namespaces cannot be listed or watched, so no deletion is seen until the next
  // OnSynced. It is being retried, and may be reported again.
  virtual void OnSyncLost(const absl::Status& /*cause*/) {}

  // Around all of a namespace's other events: OnTerminating at first sight, and again whenever a
  // finalizer of its own comes to keep it; and last exactly one OnReceipt.
  virtual void OnTerminating(const Terminating& /*event*/) {}
  virtual void OnReceipt(const Receipt& /*receipt*/) {}

  // After each check of the fence. Deletions cause such checks while `guard_reused_names` is on.
  virtual void OnFenceChecked(bool /*fenced*/) {}

  // Between OnTerminating and OnReceipt: at most once a second for each namespace, and only if
  // something has changed. It costs no request.
  virtual void OnProgress(const NamespaceProgress& /*event*/) {}

  virtual void OnStepAttempted(const StepAttempted& /*event*/) {}
};

}  // namespace nsctl
