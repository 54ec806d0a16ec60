#include "tools/explain/explain.h"

#include <algorithm>
#include <array>

#include "engine/receipts/receipt_event.h"
#include "nsctl/text.h"
#include "tools/explain/blockers.h"
#include "tools/namespaces.h"
#include "tools/ties/ties.h"

namespace nsctl::tools {
namespace {

// Lower comes first. What only limits the view blocks nothing, so it comes last.
std::ptrdiff_t UrgencyOf(const Blocker& blocker) {
  using enum BlockerKind;
  constexpr std::array kOrder = {kAdmissionPolicy,   kAdmissionWebhook, kDeadApi,
                                 kConversionWebhook, kUnreadableType,   kTerminatingPod,
                                 kObjectFinalizer,   kContent,          kLeftToStock,
                                 kSpecFinalizer,     kMetadataFinalizer};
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
  std::ranges::stable_sort(diagnosis.blockers, {}, [](const Blocker& blocker) {
    return std::pair(UrgencyOf(blocker), blocker.error.empty());
  });
  return std::move(diagnosis.blockers);
}

Task<absl::StatusOr<std::vector<StoppingPod>>> StoppingPodsAmong(TaskClient& client,
                                                                 const std::string& ns,
                                                                 const NamespaceContent& contents) {
  const auto pods = contents.find("pods");
  if (pods == contents.end() || pods->second.in_grace_period == 0) {
    co_return std::vector<StoppingPod>();
  }
  co_return co_await ListStoppingPods(client, ns);
}

// A name that is absent keeps its pin.
Task<void> AddReceipts(TaskClient& client, std::vector<Explanation>& explanations) {
  std::multimap<std::string, Explanation*> absent;
  for (Explanation& explanation : explanations) {
    if (explanation.state == Explanation::State::kAbsent)
      absent.emplace(SplitPin(explanation.name).name, &explanation);
  }
  if (absent.empty()) co_return;
  std::map<const Explanation*, std::string> latest;
  const kube::ItemSink match = [&](const kube::ObjectMeta&, std::string_view json) {
    const Json event = ParseJson(json);
    const std::optional<Receipt> receipt = controller::ReceiptIn(event);
    if (!receipt) return;
    const std::string time = TextAt(event, "/lastTimestamp");
    for (auto [entry, end] = absent.equal_range(receipt->ns.name); entry != end; ++entry) {
      Explanation& explanation = *entry->second;
      if (!receipt->ns.uid.starts_with(SplitPin(explanation.name).uid) ||
          time < latest[&explanation])
        continue;
      latest[&explanation] = time;
      explanation.receipt = receipt;
      if (const auto gone = text::ParseTimestamp(time))
        explanation.deleted_at = *gone - receipt->Total();
    }
  };
  // Whoever may not read Events learns only that it has gone.
  const kube::ListQuery events = controller::ReceiptEventsQuery();
  const absl::Status listed = co_await client.List(events, match);
  listed.IgnoreError();
}

}  // namespace

Task<absl::StatusOr<std::vector<Explanation>>> Explain(TaskClient& client,
                                                       const NamespaceQuery& query,
                                                       const FailedSweeps& failed_sweeps) {
  const auto objects = co_await ReadNamespaces(client, query, Listed::kTerminating);
  if (!objects.ok()) co_return objects.status();

  std::vector<Explanation> explanations;
  std::vector<std::string> terminating;
  for (const auto& [name, object] : *objects) {
    Explanation& explanation = explanations.emplace_back(
        Explanation{.name = name, .uid = TextAt(object, "/metadata/uid")});
    if (object.is_object()) explanation.state = Explanation::State::kActive;
    if (!IsTerminating(object)) continue;
    explanation.state = Explanation::State::kTerminating;
    explanation.deleted_at = text::ParseTimestamp(TextAt(object, "/metadata/deletionTimestamp"));
    terminating.push_back(name);
  }
  co_await AddReceipts(client, explanations);
  if (terminating.empty()) co_return explanations;

  const absl::StatusOr<kube::Discovered> discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();
  const Keep keep{.samples = kNamedObjectsPerCause};
  const Inventory inventory = co_await TakeInventory(client, *discovered, terminating, keep);
  std::map<std::string, absl::StatusOr<std::vector<StoppingPod>>> pods;
  for (const std::string& name : terminating) {
    auto stopping = co_await StoppingPodsAmong(client, name, inventory.at(name));
    pods.emplace(name, std::move(stopping));
  }
  // Our own clock will do for a report: `unstick` asks again before it forces a pod out.
  const absl::StatusOr<WallTime> server_time = co_await client.AskServerTime();
  // Otherwise every type that was read since would be blamed for it.
  if (absl::IsUnauthenticated(server_time.status())) {
    co_return absl::UnauthenticatedError(
        "the server no longer accepts your credential, as when its ServiceAccount has gone with a "
        "namespace");
  }
  const WallTime now = server_time.value_or(client.clock().WallNow());
  ObjectCache cluster(client, *discovered);
  const auto report = [&] {
    std::map<std::string, std::vector<Tie>> ties;
    SideEffects effects = TiesOf(cluster, terminating);
    for (Tie& tie : effects.ties) ties[tie.inside.ns].push_back(std::move(tie));
    for (Explanation& explanation : explanations) {
      if (explanation.state != Explanation::State::kTerminating) continue;
      const std::string& name = explanation.name;
      Diagnosis diagnosis{cluster, name, objects->at(name), inventory.at(name), pods.at(name), now};
      explanation.explained_at = now;
      if (failed_sweeps.contains(name)) diagnosis.failed_sweep = failed_sweeps.at(name);
      diagnosis.ties = explanation.ties = std::move(ties[name]);
      explanation.blockers = Diagnose(std::move(diagnosis));
    }
    return true;
  };
  co_await cluster.Settle(report);
  co_return explanations;
}

}  // namespace nsctl::tools
