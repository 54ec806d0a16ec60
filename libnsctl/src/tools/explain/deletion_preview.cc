#include "tools/explain/deletion_preview.h"

#include "tools/deletion_plan.h"
#include "tools/inventory.h"

namespace nsctl::tools {

Task<absl::StatusOr<DeletionPreview>> PreviewDeletion(Client& client, const DeletionPlan& plan,
                                                      const DeleteOptions& options) {
  const absl::StatusOr<Guards> guards = Guards::Of(options);
  if (!guards.ok()) co_return guards.status();
  const absl::StatusOr<NamespaceObjects> checked = co_await CheckPlan(client, plan, *guards);
  if (!checked.ok()) co_return checked.status();
  const absl::StatusOr<kube::Discovered> discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();

  const std::vector<std::string> names = NamesOf(plan.namespaces);
  const Inventory inventory = co_await TakeInventory(client, *discovered, names, Keep());
  DeletionPreview preview{.unreadable = UnreadableIn(*discovered, inventory)};
  for (const auto& [ns, holdings] : inventory) {
    auto& counts = preview.objects[ns];
    for (const auto& [type, holding] : holdings) {
      if (holding.count > 0) counts[type] = holding.count;
      for (const auto& [name, objects] : holding.claimed) preview.finalizers[name] += objects.count;
    }
  }
  co_return preview;
}

}  // namespace nsctl::tools
