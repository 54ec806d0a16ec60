// Turns what was read about a terminating namespace into blockers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deletion/inventory.h"
#include "deletion/pods.h"
#include "tools/admission_rules.h"
#include "tools/common.h"
#include "tools/cures.h"
#include "tools/explain/explain.h"

namespace nsctl::tools {

// Past this many objects with one cause, the rest are counted.
inline constexpr std::size_t kNamedObjectsPerCause = 10;

// One terminating namespace, and the blockers found in it so far.
struct Diagnosis {
  ObjectCache& cluster;
  const std::string& name;
  const Json& object;
  const NamespaceContent& contents;
  const absl::StatusOr<std::vector<StoppingPod>>& stopping_pods;
  // On the server's clock.
  WallTime now;
  // Set if this command has just failed to delete it: what its controller last reported.
  std::optional<std::string> failed_sweep;
  std::vector<Tie> ties;
  std::vector<Blocker> blockers;

  // The name for a command that changes something.
  std::string Pinned() const { return PinnedName({name, TextAt(object, "/metadata/uid")}); }
  // The message of that status condition, if it is True.
  std::string Condition(std::string_view type) const;
  bool Has(BlockerKind kind) const;
  // False only if a list showed that none is left.
  bool MayHavePods() const;
  // The pod has been deleted, and its kubelet has yet to say that it has stopped.
  bool IsStopping(const std::string& pod_uid) const;
  bool MayNotList(const std::string& type) const;
  // The Service does not exist, or is going with this namespace.
  bool HasLost(const ObjectRef& service);
  // Why the namespace controller could not delete something. Its rights may differ from ours.
  std::string RecordedFailure() const;
};

// Call these in order: the advice of each depends on what the earlier ones found.

// Pods in or past their grace period.
void AddPodBlockers(Diagnosis& diagnosis);
// Finalizers on objects.
void AddFinalizerBlockers(Diagnosis& diagnosis);
// Webhooks and policies that refuse a write that the deletion needs.
void AddAdmissionBlockers(Diagnosis& diagnosis);
// Dead APIs, conversion webhooks and types that cannot be read.
void AddApiBlockers(Diagnosis& diagnosis);
// Objects that have not been deleted.
void AddContentBlockers(Diagnosis& diagnosis);
// The namespace's own finalizers.
void AddNamespaceBlockers(Diagnosis& diagnosis);

Blocker Unlistable(const std::string& type, const absl::Status& error);

// For the end of a message about a finalizer on this type; empty if nothing admits the update.
std::string WhoApprovesRelease(Diagnosis& diagnosis, const kube::ResourceType& type);

// Adds what a controller recorded, if anything.
void Quote(const std::string& error, Blocker& blocker);

// Says which Service is behind the blocker, and whether it is going with the namespace.
void NameBackend(const std::string& ns, const ObjectRef& service, Blocker& blocker);

// Diagnosis::RecordedFailure, as a Blocker::cause.
std::string CauseOfFailure(const Diagnosis& diagnosis);

// Ends the blocker's advice with `nsctl delete`, unless that would harm, fail or has just failed.
void SuggestSweep(const Diagnosis& diagnosis, const std::string& lead, Blocker& blocker);

// In whole seconds. Times come from another machine's clock, and may lie ahead or far back.
std::string TimeBetween(WallTime from, WallTime to);

std::string SetBy(const std::string& manager);

// The names and counts in a condition's list of "<name><infix><count> resource instances".
std::map<std::string, std::int64_t> RecordedCounts(const std::string& message,
                                                   const std::string& infix);

}  // namespace nsctl::tools
