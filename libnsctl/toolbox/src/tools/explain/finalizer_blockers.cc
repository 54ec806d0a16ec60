#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/abbreviate.h"
#include "nsctl/text.h"
#include "tools/explain/awaited.h"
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

void AdviseOnKnown(Diagnosis& diagnosis, const policy::KnownFinalizer& known,
                   const kube::ResourceType& type, const Sample& object, Blocker& blocker) {
  using enum policy::KnownFinalizer::Awaits;
  const Json* content =
      known.awaits == kItsSnapshotContent ? ContentOfSnapshot(diagnosis, type, object) : nullptr;
  if (content != nullptr) {
    blocker.message += "; its data is volumesnapshotcontents/" + TextAt(*content, "/metadata/name");
    if (blocker.error.empty()) Quote(ErrorInStatus(*content), blocker);
  }
  blocker.advice = fmt::format("It is cleared by {} once {}.", known.controller, known.condition);
  const Awaited awaited = FindAwaited(diagnosis, known.awaits, type, object);
  if (!awaited.objects.empty()) {
    // Those objects have blockers of their own.
    blocker.message +=
        fmt::format("; it waits for {}",
                    text::Abbreviate(fmt::to_string(fmt::join(awaited.objects, ", ")), 200));
    blocker.cause.clear();
    blocker.next_step.clear();
  } else if (!awaited.status.ok()) {
    blocker.advice += " Whether that is so could not be read.";
    blocker.next_step.clear();
  } else {
    const bool was_looked_up = known.awaits != kNoObject && known.awaits != kItsSnapshotContent;
    const char* step = was_looked_up           ? "Nothing here holds it, so check that controller"
                       : blocker.error.empty() ? "Check its log"
                                               : "Mend the error that is quoted";
    blocker.advice += fmt::format(" {}. Or, to {}:", step, known.cost);
  }
}

// False if the pod's finalizer has nothing undeleted to wait for.
bool AdviseOnDeadlock(Diagnosis& diagnosis, const kube::ResourceType& pods, const Sample& pod,
                      Blocker& blocker) {
  if (diagnosis.IsStopping(pod.uid)) return false;
  const std::string owner = UndeletedOwnerOf(diagnosis, pods, pod);
  const std::string other = owner.empty() ? UndeletedOperand(diagnosis) : "its owner " + owner;
  if (other.empty()) return false;
  blocker.message += fmt::format(
      ". This is a deadlock if that finalizer waits for {}, which is not deleted until the pods "
      "have gone",
      other);
  blocker.cause = fmt::format("pods wait for finalizer {}, and {} wait for the pods",
                              blocker.finalizer, owner.empty() ? "other objects" : "their owners");
  blocker.advice = "A drain ends the deadlock by deleting those first, and their clean-up runs:";
  blocker.last_resort =
      std::exchange(blocker.next_step, {"nsctl", "delete", diagnosis.Pinned(), "--drain"});
  return true;
}

void AdviseOnUnknown(Diagnosis& diagnosis, const kube::ResourceType& type, const Sample& object,
                     Blocker& blocker) {
  if (type.IsPods() && AdviseOnDeadlock(diagnosis, type, object, blocker)) return;
  const std::string account = diagnosis.MayHavePods() ? "" : OperatorAccountInside(diagnosis, type);
  blocker.depends_on_itself = !account.empty();
  // An error shows that the controller has run, so it comes before any guess.
  if (blocker.error.find("because it is being terminated") != std::string::npos) {
    blocker.advice = "Its clean-up needs an active namespace, as under --drain. To skip it:";
  } else if (!blocker.error.empty()) {
    blocker.advice = "Mend what its controller reports. Or, to skip its clean-up:";
  } else if (!account.empty()) {
    blocker.advice = fmt::format(
        "Its controller seems to have run in this namespace, as ServiceAccount {}, and cannot come "
        "back here. Run it elsewhere or, to skip its clean-up:",
        account);
  }
}

Blocker HeldObject(Diagnosis& diagnosis, const kube::ResourceType& type,
                   const std::string& finalizer, const Sample& object) {
  Blocker blocker = WaitingFor(diagnosis, finalizer);
  blocker.type = type.Name();
  blocker.name = object.name;
  blocker.manager = object.manager;
  blocker.since = object.deleted_at;
  blocker.message =
      fmt::format("{}/{} has waited {} for finalizer {}{}", blocker.type, object.name,
                  TimeBetween(object.deleted_at.value_or(diagnosis.now), diagnosis.now), finalizer,
                  SetBy(object.manager));
  const ObjectRef held{blocker.type, diagnosis.name, object.name, object.uid};
  const bool may_have_events = diagnosis.contents.contains("events");
  Quote(ErrorOfHeldObject(diagnosis.cluster, type, held, may_have_events), blocker);
  blocker.message += WhoApprovesRelease(diagnosis, type);
  if (const policy::KnownFinalizer* known = policy::FindKnownFinalizer(finalizer)) {
    AdviseOnKnown(diagnosis, *known, type, object, blocker);
  } else {
    AdviseOnUnknown(diagnosis, type, object, blocker);
  }
  return blocker;
}

void AddHeldObjects(Diagnosis& diagnosis, const kube::ResourceType& type,
                    const std::string& finalizer, const Sampled& held) {
  for (const Sample& object : held.samples) {
    diagnosis.blockers.push_back(HeldObject(diagnosis, type, finalizer, object));
  }
  const std::int64_t more = held.count - std::ssize(held.samples);
  if (more == 0) return;
  // They were not looked at, and get the advice of the last one that was.
  Blocker rest = diagnosis.blockers.back();
  rest.name = rest.manager = rest.error = "";
  rest.since.reset();
  rest.count = more;
  rest.message = fmt::format("{} more {} wait for finalizer {}", more, rest.type, finalizer);
  const policy::KnownFinalizer* known = policy::FindKnownFinalizer(finalizer);
  if (known != nullptr && known->awaits != policy::KnownFinalizer::Awaits::kNoObject &&
      diagnosis.MayHavePods()) {
    rest.advice = "Pods may still use these.";
    rest.next_step.clear();
  }
  diagnosis.blockers.push_back(std::move(rest));
}

// `unstick` takes a finalizer off every object, so it is not offered while one of them is in use.
void WithholdUnstickWhereItWouldHarm(Diagnosis& diagnosis) {
  std::set<std::string> in_use;
  for (const Blocker& blocker : diagnosis.blockers) {
    if (blocker.next_step.empty()) in_use.insert(blocker.finalizer);
  }
  for (Blocker& blocker : diagnosis.blockers) {
    if (blocker.kind != BlockerKind::kObjectFinalizer || blocker.next_step.empty() ||
        !in_use.contains(blocker.finalizer)) {
      continue;
    }
    blocker.advice = "Others with this finalizer may still be in use, so ask again later.";
    blocker.next_step.clear();
  }
}

// For types that the user may not list, the controller's own account is all there is to go by.
void AddRecordedFinalizers(Diagnosis& diagnosis) {
  if (std::ranges::none_of(diagnosis.contents,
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
  for (const auto& [type, content] : diagnosis.contents) {
    for (const auto& [finalizer, held] : content.held) {
      AddHeldObjects(diagnosis, *content.type, finalizer, held);
    }
  }
  WithholdUnstickWhereItWouldHarm(diagnosis);
  AddRecordedFinalizers(diagnosis);
}

}  // namespace nsctl::tools
