#include <fmt/format.h>

#include <algorithm>

#include "base/abbreviate.h"
#include "nsctl/text.h"
#include "policy/conditions.h"
#include "policy/finalizers.h"
#include "policy/grounds.h"
#include "tools/explain/blockers.h"

namespace nsctl::tools {
namespace {

Blocker ControllersFinalizer(const Diagnosis& diagnosis) {
  Blocker blocker{.kind = BlockerKind::kSpecFinalizer,
                  .finalizer = kube::kKubernetesFinalizer,
                  .message = "the namespace has kubernetes in spec.finalizers"};
  const std::string failure = diagnosis.RecordedFailure();
  if (!failure.empty()) blocker.message += "; the namespace controller last reported: " + failure;
  const auto is_explanation = [&failure](const Blocker& other) {
    if (other.cause.empty() || other.cause == kMayNotList) return false;
    return failure.empty() || other.kind != BlockerKind::kContent || !other.error.empty();
  };
  if (std::ranges::none_of(diagnosis.blockers, is_explanation)) {
    blocker.cause =
        failure.empty() ? "the namespace controller has not finished" : CauseOfFailure(diagnosis);
  }
  blocker.advice = diagnosis.blockers.empty() && failure.empty()
                       ? "The namespace controller clears it, and nothing is in its way."
                       : "The namespace controller clears it once the rest is resolved. Removing "
                         "it by hand would leak what is left.";
  SuggestSweep(diagnosis, "If none is running:", blocker);
  return blocker;
}

std::optional<Blocker> LeftToStock(const Diagnosis& diagnosis) {
  const std::string recorded = diagnosis.Condition(policy::kLeftToStockCondition);
  if (recorded.empty()) return std::nullopt;
  const std::string why =
      text::Abbreviate(recorded.substr(0, recorded.find(policy::kCuresBegin)), 600);
  const bool needs_fence = recorded.find(policy::kCureByFence) != std::string::npos;
  return Blocker{
      .kind = BlockerKind::kLeftToStock,
      .message = "nsctl has emptied it, and it is " + why,
      .advice = std::string("If no stock controller runs, or names are never reused, give nsctl "
                            "--guard-reused-names=false.") +
                (needs_fence ? " Otherwise, to let nsctl finalize:" : ""),
      .next_step = needs_fence ? SuggestedCommand{"nsctl", "fence", "--apply"} : SuggestedCommand(),
      .cause = "emptied by nsctl, and " + why};
}

Blocker ForeignFinalizer(const Diagnosis& diagnosis, BlockerKind kind,
                         const std::string& finalizer) {
  const bool is_in_spec = kind == BlockerKind::kSpecFinalizer;
  Blocker blocker{
      .kind = kind,
      .finalizer = finalizer,
      .message = fmt::format("the namespace has {} in {}.finalizers", finalizer,
                             is_in_spec ? "spec" : "metadata"),
      .advice = "The controller that added it clears it. If that is gone, to skip its clean-up:",
      .next_step = {"nsctl", "unstick", diagnosis.Pinned(), "--finalizer=" + finalizer},
      .cause = "the Namespace itself waits for finalizer " + finalizer};
  blocker.error =
      text::Abbreviate(diagnosis.Condition(policy::StepFailureCondition(finalizer)), 600);
  if (!blocker.error.empty()) {
    blocker.advice =
        "Its controller tries the step again, and clears the finalizer once it succeeds. To skip "
        "that clean-up:";
  }
  if (const policy::KnownFinalizer* known = policy::FindKnownFinalizer(finalizer)) {
    blocker.advice =
        is_in_spec ? "Its controller looks only at metadata.finalizers, so nothing will clear it:"
                   : fmt::format("It is cleared by {} once {}. If that does not run, to {}:",
                                 known->controller, known->condition, known->cost);
  }
  return blocker;
}

}  // namespace

void AddNamespaceBlockers(Diagnosis& diagnosis) {
  std::vector<Blocker> own;
  if (std::optional<Blocker> left = LeftToStock(diagnosis)) {
    left->type = "namespaces";
    left->name = diagnosis.name;
    diagnosis.blockers.push_back(*std::move(left));
  }
  for (const std::string& finalizer : TextsAt(diagnosis.object, "/spec/finalizers")) {
    own.push_back(finalizer == kube::kKubernetesFinalizer
                      ? ControllersFinalizer(diagnosis)
                      : ForeignFinalizer(diagnosis, BlockerKind::kSpecFinalizer, finalizer));
  }
  for (const std::string& finalizer : TextsAt(diagnosis.object, "/metadata/finalizers")) {
    Blocker& blocker =
        own.emplace_back(ForeignFinalizer(diagnosis, BlockerKind::kMetadataFinalizer, finalizer));
    blocker.manager = FinalizerManager(diagnosis.object, finalizer);
    blocker.message +=
        SetBy(blocker.manager) + WhoApprovesRelease(diagnosis, {.resource = "namespaces"});
    if (!blocker.error.empty()) blocker.message += "; its clean-up step failed: " + blocker.error;
  }
  for (Blocker& blocker : own) {
    blocker.type = "namespaces";
    blocker.name = diagnosis.name;
    blocker.since = text::ParseTimestamp(TextAt(diagnosis.object, "/metadata/deletionTimestamp"));
    diagnosis.blockers.push_back(std::move(blocker));
  }
}

}  // namespace nsctl::tools
