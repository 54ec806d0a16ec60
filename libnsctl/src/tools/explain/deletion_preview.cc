#include "tools/explain/deletion_preview.h"

#include <algorithm>
#include <set>

#include "tools/admission_rules.h"
#include "tools/deletion_plan.h"
#include "tools/inventory.h"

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

struct Tie {
  const char* api;
  const char* type;
  std::set<std::string> (*namespaces_of)(const Json&);
  std::vector<ObjectRef> SideEffects::*found;
};

constexpr auto kServed = &SideEffects::served_from_inside;
constexpr std::array kTies = {
    Tie{kAdmissionApi, kWebhookConfigurations[0], NamespacesCalledBy, kServed},
    Tie{kAdmissionApi, kWebhookConfigurations[1], NamespacesCalledBy, kServed},
    Tie{"/apis/apiregistration.k8s.io/v1/", "apiservices", NamespacesCalledBy, kServed},
    Tie{"/apis/apiextensions.k8s.io/v1/", "customresourcedefinitions", NamespacesCalledBy, kServed},
    Tie{"/api/v1/", "persistentvolumes", NamespaceOutlivedBy, &SideEffects::retained_volumes}};

}  // namespace

Task<absl::StatusOr<DeletionPreview>> PreviewDeletion(Client& client, const DeletionPlan& plan,
                                                      const DeleteOptions& options) {
  const absl::StatusOr<Guards> guards = Guards::Of(options);
  if (!guards.ok()) co_return guards.status();
  const absl::StatusOr<NamespaceObjects> checked = co_await CheckPlan(client, plan, *guards);
  if (!checked.ok()) co_return checked.status();
  const absl::StatusOr<kube::Discovered> discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();

  const std::vector<std::string> names = NamesOf(plan.namespaces);
  const Inventory inventory = co_await TakeInventory(client, *discovered, names, /*max_samples=*/0);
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

Task<absl::StatusOr<SideEffects>> FindSideEffects(Client& client, const DeletionPlan& plan) {
  const std::vector<std::string> names = NamesOf(plan.namespaces);
  SideEffects effects;
  for (const Tie& tie : kTies) {
    const kube::ListQuery query{.path = std::string(tie.api) + tie.type, .metadata_only = false};
    const kube::ItemSink collect = [&](const kube::ObjectMeta& meta, std::string_view json) {
      for (const std::string& ns : tie.namespaces_of(ParseJson(json))) {
        if (!std::ranges::binary_search(names, ns)) continue;
        (effects.*tie.found).push_back({tie.type, ns, meta.name, meta.uid});
      }
    };
    const absl::Status listed = co_await client.List(query, collect);
    if (!listed.ok()) effects.unchecked.push_back({tie.type, MessageOf(listed)});
  }
  co_return effects;
}

}  // namespace nsctl::tools
