#include <fmt/format.h>

#include <algorithm>

#include "nsctl/text.h"
#include "policy/tally.h"
#include "tools/explain/blockers.h"
#include "tools/recorded_errors.h"

namespace nsctl::tools {
namespace {

// A wildcard group is left out: it marks an administrator, not this type's operator.
bool LetsUpdate(const Json& role, const kube::ResourceType& type) {
  return std::ranges::any_of(ItemsAt(role, "/rules"), [&](const Json& rule) {
    const auto lists = [&rule](const char* field, const std::string& wanted) {
      return std::ranges::count(TextsAt(rule, field), wanted) > 0;
    };
    return lists("/apiGroups", type.group) &&
           (lists("/resources", type.resource) || lists("/resources", "*")) &&
           (lists("/verbs", "update") || lists("/verbs", "patch") || lists("/verbs", "*"));
  });
}

// An operator's pods and ServiceAccount go with the namespace, but its ClusterRoleBinding stays.
// Returns the account in this namespace that may update the custom type, if there is one.
std::string OperatorAccountInside(Diagnosis& diagnosis, const kube::ResourceType& type) {
  if (type.group.find('.') == std::string::npos) return {};
  const std::string rbac = "/apis/rbac.authorization.k8s.io/v1/";
  for (const Tie& tie : diagnosis.ties) {
    if (tie.kind != TieKind::kBinding) continue;
    const Json& binding = diagnosis.cluster.GetOrNull(rbac + "clusterrolebindings/" +
                                                      text::PercentEncode(tie.object.name));
    const std::string role = text::PercentEncode(TextAt(binding, "/roleRef/name"));
    if (!role.empty() &&
        LetsUpdate(diagnosis.cluster.GetOrNull(rbac + "clusterroles/" + role), type)) {
      return tie.inside.name;
    }
  }
  return {};
}

Blocker WaitingFor(const Diagnosis& diagnosis, const std::string& finalizer) {
  return {.kind = BlockerKind::kObjectFinalizer,
          .finalizer = finalizer,
          .advice = "Run its controller, outside the namespace. Or, to skip its clean-up:",
          .next_step = {"nsctl", "unstick", diagnosis.Pinned(), "--finalizer=" + finalizer},
          .cause = "objects wait for finalizer " + finalizer};
}

Blocker HeldBy(Diagnosis& diagnosis, const kube::ResourceType& type, const std::string& finalizer) {
  Blocker blocker = WaitingFor(diagnosis, finalizer);
  blocker.type = type.Name();
  const bool has_pods = diagnosis.MayHavePods();
  if (policy::IsBuiltInFinalizer(finalizer) && has_pods && !type.IsPods()) {
    blocker.cause.clear();
    blocker.advice = "Kubernetes clears it once the pods have gone.";
    blocker.next_step.clear();
  } else if (policy::IsBuiltInFinalizer(finalizer)) {
    blocker.advice = "kube-controller-manager clears it. If none runs, to skip its clean-up:";
  } else if (const std::string account = OperatorAccountInside(diagnosis, type);
             !account.empty() && !has_pods) {
    blocker.depends_on_itself = true;
    blocker.advice = fmt::format(
        "Its controller seems to have run in this namespace, as ServiceAccount {}, and cannot come "
        "back here. Run it elsewhere or, to skip its clean-up:",
        account);
  }
  return blocker;
}

// It shows that the controller has run, so it comes before any guess.
void QuoteStatus(Diagnosis& diagnosis, const kube::ResourceType& type, Blocker& blocker) {
  if (type.group.find('.') == std::string::npos && type.resource != "services") return;
  const std::string path = type.ObjectPath(diagnosis.name, blocker.name);
  Quote(ErrorInStatus(diagnosis.cluster.GetOrNull(path)), blocker);
  if (blocker.error.empty() || blocker.next_step.empty()) return;
  blocker.advice = blocker.error.find("because it is being terminated") == std::string::npos
                       ? "Mend what its controller reports. Or, to skip its clean-up:"
                       : "Its clean-up needs an active namespace, as under --drain. To skip it:";
}

void AddHeldObjects(Diagnosis& diagnosis, const kube::ResourceType& type,
                    const std::string& finalizer, const Sampled& held) {
  const Blocker common = HeldBy(diagnosis, type, finalizer);
  const std::string approvers = WhoApprovesRelease(diagnosis, type);
  const WallTime now = diagnosis.now;
  for (const Sample& object : held.samples) {
    Blocker& blocker = diagnosis.blockers.emplace_back(common);
    blocker.name = object.name;
    blocker.manager = object.manager;
    blocker.since = object.deleted_at;
    blocker.message = fmt::format("{}/{} has waited {} for finalizer {}{}", common.type,
                                  object.name, TimeBetween(object.deleted_at.value_or(now), now),
                                  common.finalizer, SetBy(object.manager));
    QuoteStatus(diagnosis, type, blocker);
    blocker.message += approvers;
  }
  if (const std::int64_t more = held.count - std::ssize(held.samples); more > 0) {
    Blocker& blocker = diagnosis.blockers.emplace_back(common);
    blocker.count = more;
    blocker.message =
        fmt::format("{} more {} wait for finalizer {}", more, common.type, common.finalizer);
  }
}

// For types that the user may not list, the controller's own account is all there is to go by.
void AddRecordedFinalizers(Diagnosis& diagnosis) {
  if (std::ranges::none_of(diagnosis.holdings,
                           [&](const auto& entry) { return diagnosis.MayNotList(entry.first); })) {
    return;
  }
  for (const auto& [finalizer, count] :
       RecordedCounts(diagnosis.Condition("NamespaceFinalizersRemaining"), " in ")) {
    if (std::ranges::count(diagnosis.blockers, finalizer, &Blocker::finalizer) > 0) continue;
    Blocker& blocker = diagnosis.blockers.emplace_back(WaitingFor(diagnosis, finalizer));
    blocker.count = count;
    blocker.message = fmt::format("the namespace controller last saw finalizer {} on {} object{}",
                                  finalizer, count, count == 1 ? "" : "s");
    blocker.advice = "Tell whoever runs that finalizer's controller.";
    blocker.next_step.clear();
  }
}

}  // namespace

void AddFinalizerBlockers(Diagnosis& diagnosis) {
  for (const auto& [type, holding] : diagnosis.holdings) {
    for (const auto& [finalizer, held] : holding.held) {
      AddHeldObjects(diagnosis, *holding.type, finalizer, held);
    }
  }
  AddRecordedFinalizers(diagnosis);
}

}  // namespace nsctl::tools
