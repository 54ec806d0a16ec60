#include "nsctl/names.h"

namespace nsctl {

// Switches, so that the compiler asks for the name of each new enumerator.

std::string_view NameOf(BlockReason reason) {
  switch (reason) {
    case BlockReason::kContentRemains:
      return "content_remains";
    case BlockReason::kPodsTerminating:
      return "pods_terminating";
    case BlockReason::kFinalizers:
      return "finalizers";
    case BlockReason::kRequestFailed:
      return "request_failed";
    case BlockReason::kDiscoveryFailed:
      return "discovery_failed";
    case BlockReason::kLeftToStock:
      return "left_to_stock";
  }
  return {};
}

std::string_view NameOf(Outcome outcome) {
  switch (outcome) {
    case Outcome::kFinalized:
      return "finalized";
    case Outcome::kGone:
      return "gone";
    case Outcome::kAbandoned:
      return "abandoned";
  }
  return {};
}

std::string_view NameOf(Stage stage) {
  switch (stage) {
    case Stage::kHold:
      return "hold";
    case Stage::kPods:
      return "pods";
    case Stage::kFinalizers:
      return "finalizers";
    case Stage::kDeleting:
      return "deleting";
    case Stage::kWaitingForStock:
      return "waiting_for_stock";
    case Stage::kUnobserved:
      return "unobserved";
  }
  return {};
}

std::string_view NameOf(BlockerKind kind) {
  switch (kind) {
    case BlockerKind::kDeadApi:
      return "dead_api";
    case BlockerKind::kConversionWebhook:
      return "conversion_webhook";
    case BlockerKind::kAdmissionWebhook:
      return "admission_webhook";
    case BlockerKind::kUnreadableType:
      return "unreadable_type";
    case BlockerKind::kTerminatingPod:
      return "terminating_pod";
    case BlockerKind::kObjectFinalizer:
      return "object_finalizer";
    case BlockerKind::kContent:
      return "content";
    case BlockerKind::kSpecFinalizer:
      return "spec_finalizer";
    case BlockerKind::kMetadataFinalizer:
      return "metadata_finalizer";
    case BlockerKind::kAdmissionPolicy:
      return "admission_policy";
    case BlockerKind::kLeftToStock:
      return "left_to_stock";
  }
  return {};
}

std::string_view NameOf(Explanation::State state) {
  switch (state) {
    case Explanation::State::kAbsent:
      return "absent";
    case Explanation::State::kActive:
      return "active";
    case Explanation::State::kTerminating:
      return "terminating";
  }
  return {};
}

std::string_view NameOf(Change::Result result) {
  switch (result) {
    case Change::Result::kDone:
      return "done";
    case Change::Result::kPending:
      return "pending";
    case Change::Result::kSkipped:
      return "skipped";
    case Change::Result::kFailed:
      return "failed";
  }
  return {};
}

std::string_view NameOf(TieKind kind) {
  switch (kind) {
    case TieKind::kDependent:
      return "dependent";
    case TieKind::kVolume:
      return "volume";
    case TieKind::kVolumeSecret:
      return "volume_secret";
    case TieKind::kWebhook:
      return "webhook";
    case TieKind::kApiService:
      return "api_service";
    case TieKind::kConversionWebhook:
      return "conversion_webhook";
    case TieKind::kPolicyParameter:
      return "policy_parameter";
    case TieKind::kBinding:
      return "binding";
    case TieKind::kSnapshot:
      return "snapshot";
    case TieKind::kHelmRelease:
      return "helm_release";
  }
  return {};
}

std::string_view NameOf(Fate fate) {
  switch (fate) {
    case Fate::kGoes:
      return "goes";
    case Fate::kBreaks:
      return "breaks";
    case Fate::kStays:
      return "stays";
  }
  return {};
}

std::string_view NameOf(LogFormat format) {
  switch (format) {
    case LogFormat::kText:
      return "text";
    case LogFormat::kJson:
      return "json";
  }
  return {};
}

std::string_view NameOf(LogLevel level) {
  switch (level) {
    case LogLevel::kDebug:
      return "debug";
    case LogLevel::kInfo:
      return "info";
    case LogLevel::kWarning:
      return "warning";
    case LogLevel::kError:
      return "error";
  }
  return {};
}

}  // namespace nsctl
