// Why a namespace is stuck in Terminating, as plain data. Controller::Delete says what blocks it.
// Explain (nsctl/explain.h) adds the causes, the advice and the ties.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nsctl/objects.h"
#include "nsctl/observer.h"
#include "nsctl/ties.h"

namespace nsctl {

enum class BlockerKind {
  kDeadApi,
  kConversionWebhook,
  kAdmissionWebhook,
  kUnreadableType,
  kTerminatingPod,
  kObjectFinalizer,
  // Objects that nothing has deleted yet.
  kContent,
  // The namespace's own spec.finalizers and metadata.finalizers.
  kSpecFinalizer,
  kMetadataFinalizer,
  // A ValidatingAdmissionPolicy.
  kAdmissionPolicy,
  // nsctl has emptied it, and may not finalize it.
  kLeftToStock,
};

// Fields that do not apply to its kind, or are not known, are empty.
struct Blocker {
  BlockerKind kind = BlockerKind::kContent;
  // The object at fault. Past the first ten objects with one cause, the rest
  // share a blocker that has a count and no name.
  std::string type;
  std::string name;
  std::int64_t count = 1;

  std::string finalizer;
  // The field manager that set the finalizer.
  std::string manager;
  std::string node;
  std::string webhook;
  // "namespace/name" of the Service behind an API or a webhook.
  std::string service;
  // When it began to block. For a pod, the end of its grace period.
  std::optional<WallTime> since;
  // `service`, or the finalizer's controller, is in the namespace that is being
  // deleted, so waiting will not help.
  bool depends_on_itself = false;

  // For people; the wording may change.
  std::string message;
  std::string advice;
  SuggestedCommand next_step;
  // The same for all blockers, in any namespace, that have one cause. Empty for one
  // that only waits for the others.
  std::string cause;
  // What a controller recorded about it, which `message` quotes.
  std::string error;
  // Set where `next_step` lets a clean-up run. This command skips that clean-up.
  SuggestedCommand last_resort;
};

// The cause of every blocker that stands for a type that the caller may not list.
inline constexpr const char* kMayNotList = "you may not list some types, so more may remain";

struct Explanation {
  enum class State { kAbsent, kActive, kTerminating };

  std::string name;
  State state = State::kAbsent;
  // Empty unless it is terminating, or has a receipt.
  std::optional<WallTime> deleted_at;
  // In the order in which they are best dealt with.
  std::vector<Blocker> blockers;
  // Empty if it is absent.
  std::string uid;
  // What hangs on it, if it is terminating.
  std::vector<Tie> ties;
  // If it is absent: how its last slow deletion went, while the cluster keeps that Event.
  std::optional<Receipt> receipt;
  // If it is terminating: when it was looked at, on the clock that `deleted_at` comes from.
  std::optional<WallTime> explained_at;
};

}  // namespace nsctl
