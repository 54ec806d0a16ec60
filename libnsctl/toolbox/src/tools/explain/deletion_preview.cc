#include "tools/explain/deletion_preview.h"

#include <algorithm>

#include "deletion/inventory.h"
#include "tools/deletion_plan.h"
#include "tools/recorded_errors.h"

namespace nsctl::tools {
namespace {

constexpr int kMostHeldObjectsRead = 10;

std::vector<Change> FindFailing(ObjectCache& cluster, const Inventory& inventory) {
  std::vector<Change> failing;
  int read = 0;
  for (const auto& [ns, contents] : inventory) {
    for (const auto& [type, content] : contents) {
      const auto held =
          std::ranges::find_if(content.held, [&claimed = content.claimed](const auto& entry) {
            return claimed.contains(entry.first);
          });
      if (held == content.held.end()) continue;
      if (++read > kMostHeldObjectsRead) return failing;
      const Sample& sample = held->second.samples.front();
      const ObjectRef object{type, ns, sample.name, sample.uid};
      const std::string error = ErrorOfHeldObject(cluster, *content.type, object);
      if (error.empty()) continue;
      failing.push_back(
          {object, Change::Result::kPending, "it waits for " + held->first + " (" + error + ")"});
    }
  }
  return failing;
}

}  // namespace

Task<absl::StatusOr<DeletionPreview>> PreviewDeletion(TaskClient& client, const DeletionPlan& plan,
                                                      const DeleteOptions& options) {
  const absl::StatusOr<Guards> guards = GuardsOf(options);
  if (!guards.ok()) co_return guards.status();
  const absl::StatusOr<NamespaceObjects> checked = co_await CheckPlan(client, plan, *guards);
  if (!checked.ok()) co_return checked.status();
  const absl::StatusOr<kube::Discovered> discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();

  const std::vector<std::string> names = NamesOf(plan.namespaces);
  const Keep keep{.samples = 1};
  const Inventory inventory = co_await TakeInventory(client, *discovered, names, keep);
  DeletionPreview preview{.unreadable = UnreadableIn(*discovered, inventory)};
  for (const auto& [ns, contents] : inventory) {
    auto& counts = preview.objects[ns];
    for (const auto& [type, content] : contents) {
      if (content.count > 0) counts[type] = content.count;
      for (const auto& [name, objects] : content.claimed) preview.finalizers[name] += objects.count;
    }
  }
  ObjectCache cluster(client, *discovered);
  const auto report = [&] { return FindFailing(cluster, inventory); };
  preview.failing = co_await cluster.Settle(report);
  co_return preview;
}

}  // namespace nsctl::tools
