#include "tools/deletion_plan.h"

#include <algorithm>
#include <set>

#include "tools/inventory.h"

namespace nsctl {

absl::Status tools::CheckDeletable(const std::string& name, const DeleteOptions& options) {
  if (absl::Status valid = ValidateNamespaceName(name); !valid.ok()) return valid;
  const auto matches = [&name](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  };
  if (matches("default") || matches("kube-*") ||
      std::ranges::any_of(options.protected_namespaces, matches)) {
    return absl::FailedPreconditionError("namespace " + name +
                                         " is protected; nothing was deleted");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<tools::Session>> tools::OpenForDeletion(
    const ClusterConfig& cluster, const DeleteOptions& options) {
  if (options.timeout < Duration::zero()) {
    return absl::InvalidArgumentError("timeout must not be negative");
  }
  // A pattern that can match nothing would protect nothing, silently.
  for (std::string pattern : options.protected_namespaces) {
    if (pattern.ends_with('*')) pattern.back() = 'x';
    if (const absl::Status valid = ValidateNamespaceName(pattern); !valid.ok()) {
      return Cannot("use protected_namespaces", valid);
    }
  }
  return Session::Open(cluster,
                       {options.controller.client, options.controller.discovery.stateless_groups});
}

absl::StatusOr<DeletionPlan> PlanDeletion(const ClusterConfig& cluster, const NamespaceQuery& query,
                                          const DeleteOptions& options) {
  if (query.names.empty() == query.label_selector.empty()) {
    return absl::InvalidArgumentError("give either namespaces or a label selector");
  }
  const auto session = tools::OpenForDeletion(cluster, options);
  if (!session.ok()) return session.status();

  const std::set<std::string> distinct(query.names.begin(), query.names.end());
  std::vector<kube::Call> reads;
  for (const std::string& name : distinct) {
    if (absl::Status allowed = tools::CheckDeletable(name, options); !allowed.ok()) return allowed;
    reads.push_back({.request = {.target = kube::NamespacePath(name)}});
  }
  DeletionPlan plan;
  auto name = distinct.begin();
  for (const absl::StatusOr<tools::Json>& object : (*session)->SendAll(reads)) {
    if (object.ok()) {
      plan.namespaces.push_back({*name, tools::TextAt(*object, "/metadata/uid")});
    } else if (absl::IsNotFound(object.status())) {
      plan.absent.push_back(*name);
    } else {
      return tools::Cannot("read namespace " + *name, object.status());
    }
    ++name;
  }
  if (query.label_selector.empty()) return plan;

  absl::Status allowed;
  const absl::Status listed = (*session)->List(
      {.path = std::string(kube::kNamespacesPath), .label_selector = query.label_selector},
      [&](const kube::ObjectMeta& meta, std::string_view) {
        allowed.Update(tools::CheckDeletable(meta.name, options));
        plan.namespaces.push_back({meta.name, meta.uid});
      });
  if (!listed.ok()) return tools::Cannot("list namespaces", listed);
  if (!allowed.ok()) return allowed;
  return plan;
}

absl::StatusOr<DeletionPreview> PreviewDeletion(const ClusterConfig& cluster,
                                                const DeletionPlan& plan,
                                                const DeleteOptions& options) {
  std::set<std::string> names;
  for (const NamespaceRef& ns : plan.namespaces) {
    if (auto allowed = tools::CheckDeletable(ns.name, options); !allowed.ok()) return allowed;
    names.insert(ns.name);
  }
  const auto session = tools::OpenForDeletion(cluster, options);
  if (!session.ok()) return session.status();
  const absl::StatusOr<kube::Discovered> discovered = (*session)->Discover();
  if (!discovered.ok()) return discovered.status();

  const auto inventory = tools::TakeInventory(**session, *discovered, {names.begin(), names.end()},
                                              /*max_samples=*/0);
  DeletionPreview preview{.unreadable = tools::UnreadableIn(*discovered, inventory)};
  for (const auto& [ns, holdings] : inventory) {
    auto& counts = preview.objects[ns];
    for (const auto& [type, holding] : holdings) {
      if (holding.count > 0) counts[type] = holding.count;
    }
  }
  return preview;
}

}  // namespace nsctl
