#include "tools/explain.h"

#include <algorithm>
#include <array>

#include "base/duration.h"
#include "tools/blockers.h"
#include "tools/namespaces.h"

namespace nsctl::tools {
namespace {

// Lower comes first. What only limits the view holds nothing up, so it comes last.
std::ptrdiff_t UrgencyOf(const Blocker& blocker) {
  using enum BlockerKind;
  constexpr std::array kOrder = {
      kAdmissionPolicy, kAdmissionWebhook, kDeadApi, kConversionWebhook, kUnreadableType,
      kTerminatingPod,  kObjectFinalizer,  kContent, kSpecFinalizer,     kMetadataFinalizer};
  if (blocker.cause == kMayNotList) return std::ssize(kOrder) + 1;
  if (blocker.kind == kUnreadableType && blocker.type.ends_with("webhookconfigurations")) {
    return std::ssize(kOrder);
  }
  return std::ranges::find(kOrder, blocker.kind) - kOrder.begin();
}

std::vector<Blocker> Diagnose(Diagnosis diagnosis) {
  AddPodBlockers(diagnosis);
  AddFinalizerBlockers(diagnosis);
  AddAdmissionBlockers(diagnosis);
  AddApiBlockers(diagnosis);
  AddContentBlockers(diagnosis);
  AddNamespaceBlockers(diagnosis);
  std::ranges::stable_sort(diagnosis.blockers, {}, UrgencyOf);
  return std::move(diagnosis.blockers);
}

}  // namespace

absl::StatusOr<std::vector<Explanation>> Explain(BlockingClient& client,
                                                 const NamespaceQuery& query,
                                                 const FailedSweeps& failed_sweeps) {
  const auto objects = ReadNamespaces(client, query, Listed::kTerminating);
  if (!objects.ok()) return objects.status();

  std::vector<Explanation> explanations;
  std::vector<std::string> terminating;
  for (const auto& [name, object] : *objects) {
    Explanation& explanation = explanations.emplace_back(Explanation{.name = name});
    if (object.is_object()) explanation.state = Explanation::State::kActive;
    if (!IsTerminating(object)) continue;
    explanation.state = Explanation::State::kTerminating;
    explanation.deleted_at = text::ParseTimestamp(TextAt(object, "/metadata/deletionTimestamp"));
    terminating.push_back(name);
  }
  if (terminating.empty()) return explanations;

  const absl::StatusOr<kube::Discovered> discovered = client.Discover();
  if (!discovered.ok()) return discovered.status();
  const Inventory inventory =
      TakeInventory(client, *discovered, terminating, kNamedObjectsPerCause);
  ObjectCache cluster(client);
  for (Explanation& explanation : explanations) {
    if (explanation.state != Explanation::State::kTerminating) continue;
    const std::string& name = explanation.name;
    Diagnosis diagnosis{cluster, *discovered, name, objects->at(name), inventory.at(name)};
    if (failed_sweeps.contains(name)) diagnosis.failed_sweep = failed_sweeps.at(name);
    explanation.blockers = Diagnose(std::move(diagnosis));
  }
  return explanations;
}

}  // namespace nsctl::tools
