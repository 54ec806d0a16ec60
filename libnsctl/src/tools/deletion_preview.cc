#include "tools/deletion_preview.h"

#include <algorithm>
#include <set>

#include "tools/deletion_plan.h"
#include "tools/inventory.h"
#include "tools/namespaces.h"

namespace nsctl::tools {
namespace {

std::set<std::string> NamespacesCalledBy(const Json& object) {
  std::set<std::string> called = {
      TextAt(object, "/spec/service/namespace"),
      TextAt(object, "/spec/conversion/webhook/clientConfig/service/namespace")};
  for (const Json& webhook : ItemsAt(object, "/webhooks")) {
    called.insert(TextAt(webhook, "/clientConfig/service/namespace"));
  }
  return called;
}

std::set<std::string> NamespaceOutlivedBy(const Json& volume) {
  if (TextAt(volume, "/spec/persistentVolumeReclaimPolicy") != "Retain") return {};
  return {TextAt(volume, "/spec/claimRef/namespace")};
}

}  // namespace

absl::StatusOr<Preview> PreviewDeletion(BlockingClient& client, const DeletionPlan& plan,
                                        const DeleteOptions& options) {
  if (absl::Status allowed = CheckPlan(client, plan, options); !allowed.ok()) return allowed;
  const absl::StatusOr<kube::Discovered> discovered = client.Run(client.Discover());
  if (!discovered.ok()) return discovered.status();

  const Inventory inventory =
      client.Run(TakeInventory(client, *discovered, NamesOf(plan.namespaces), /*max_samples=*/0));
  Preview preview{{.unreadable = UnreadableIn(*discovered, inventory)}, CountClaims(inventory)};
  for (const auto& [ns, holdings] : inventory) {
    auto& counts = preview.content.objects[ns];
    for (const auto& [type, holding] : holdings) {
      if (holding.count > 0) counts[type] = holding.count;
    }
  }
  return preview;
}

SideEffects FindSideEffects(BlockingClient& client, const DeletionPlan& plan) {
  const std::vector<std::string> names = NamesOf(plan.namespaces);
  SideEffects effects;
  const auto collect = [&](const std::string& api, const std::string& type, auto namespaces_of,
                           std::vector<ObjectRef>& found) {
    const absl::Status listed =
        client.Run(client.List({.path = api + "/" + type, .metadata_only = false},
                               [&](const kube::ObjectMeta& meta, std::string_view json) {
                                 for (const std::string& ns : namespaces_of(ParseJson(json))) {
                                   if (!std::ranges::binary_search(names, ns)) continue;
                                   found.push_back({type, ns, meta.name, meta.uid});
                                 }
                               }));
    if (!listed.ok()) effects.unchecked.push_back({type, MessageOf(listed)});
  };
  for (const auto& [group, type] :
       {std::pair("admissionregistration", "mutatingwebhookconfigurations"),
        {"admissionregistration", "validatingwebhookconfigurations"},
        {"apiregistration", "apiservices"},
        {"apiextensions", "customresourcedefinitions"}}) {
    collect("/apis/" + std::string(group) + ".k8s.io/v1", type, NamespacesCalledBy,
            effects.served_from_inside);
  }
  collect("/api/v1", "persistentvolumes", NamespaceOutlivedBy, effects.retained_volumes);
  return effects;
}

}  // namespace nsctl::tools
