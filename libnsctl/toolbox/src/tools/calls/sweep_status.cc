#include "tools/calls/sweep_status.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace nsctl::tools {
namespace {

bool IsCredentialRefused(const Blocked& event) {
  return event.message.find("401 Unauthorized") != std::string::npos;
}

// After "cannot list pods: 403 Forbidden", the authorizer's own sentence adds three lines and no
// news.
std::string WithoutRbacDetail(const std::string& message) {
  constexpr std::string_view kRefusal = ": 403 Forbidden";
  constexpr std::string_view kRbacRefusal = "is forbidden: User ";
  std::vector<std::string> clauses = absl::StrSplit(message, "; ");
  for (std::string& clause : clauses) {
    const std::size_t refusal = clause.find(kRefusal);
    if (clause.find(kRbacRefusal, refusal) != std::string::npos)
      clause.resize(refusal + kRefusal.size());
  }
  return absl::StrJoin(clauses, "; ");
}

const char* DescribeBlockReason(BlockReason reason) {
  switch (reason) {
    case BlockReason::kPodsTerminating:
      return "pods to stop";
    case BlockReason::kFinalizers:
      return "finalizers";
    case BlockReason::kRequestFailed:
      return "a failed request to be retried";
    case BlockReason::kDiscoveryFailed:
      return "an API that is down";
    case BlockReason::kLeftToStock:
      return "the stock controller to finalize";
    case BlockReason::kContentRemains:
      break;
  }
  return "objects to go";
}

}  // namespace

std::string SweepStatus::WhatIsAwaited(const std::string& uid) const {
  if (!refusal_.ok()) return "the cluster's controller";
  if (finished_.contains(uid)) return "the Namespace's own finalizers";
  if (const auto pass = blocked_.find(uid); pass != blocked_.end()) {
    const std::string& finalizer = pass->second.holder.finalizer;
    if (IsCredentialRefused(pass->second)) {
      return "the cluster's controller, as your credential is refused";
    }
    if (!pass->second.missing_right.empty()) return "the cluster's controller";
    return pass->second.reason == BlockReason::kFinalizers && !finalizer.empty()
               ? "finalizer " + finalizer
               : DescribeBlockReason(pass->second.reason);
  }
  if (begun_.contains(uid)) return "the sweep or the finalize";
  return queued_.contains(uid) ? "the hold to end" : "the Namespace to go";
}

bool SweepStatus::IsAtWork(const std::string& uid) const {
  return queued_.contains(uid) && !blocked_.contains(uid) && !finished_.contains(uid);
}

void SweepStatus::OnWarning(const std::string& message) {
  if (on_warning_ && refusal_.ok()) on_warning_(WithoutRbacDetail(message));
}

void SweepStatus::OnSynced() {
  synced_ = true;
  refusal_ = absl::OkStatus();
  on_sync_();
}

void SweepStatus::OnSyncLost(const absl::Status& cause) {
  if (synced_ || !absl::IsPermissionDenied(cause)) return;
  OnWarning("may not list namespaces, so cannot sweep; waiting for the cluster's own controller");
  refusal_ = cause;
  on_sync_();
}

void SweepStatus::OnBlocked(const Blocked& event) {
  blocked_[event.ns.uid] = event;
  if (event.reason == BlockReason::kLeftToStock) {
    if (!std::exchange(warned_of_stock_, true)) OnWarning(event.message);
    return;
  }
  if (IsCredentialRefused(event) && !std::exchange(warned_of_rights_, true)) {
    return OnWarning(
        "the server no longer accepts your credential, as when its ServiceAccount has gone with a "
        "namespace; waiting for the cluster's own controller");
  }
  if (event.missing_right.empty() || std::exchange(warned_of_rights_, true)) return;
  OnWarning("lacks rights, so cannot sweep; waiting for the cluster's own controller (" +
            event.missing_right + ")");
}

void SweepStatus::OnFinished(const Finished& event) {
  blocked_.erase(event.ns.uid);
  finished_.insert(event.ns.uid);
  if (event.proven_empty) proven_empty_.insert(event.ns.uid);
  if (const auto last = objects_of_.extract(event.ns.uid)) {
    objects_.gone += last.mapped().left;
    objects_.left -= last.mapped().left;
  }
}

void SweepStatus::OnProgress(const NamespaceProgress& event) {
  if (finished_.contains(event.ns.uid)) return;
  const Objects last =
      std::exchange(objects_of_[event.ns.uid], {event.objects_gone, event.objects_left});
  objects_.gone += event.objects_gone - last.gone;
  objects_.left += event.objects_left - last.left;
}

}  // namespace nsctl::tools
