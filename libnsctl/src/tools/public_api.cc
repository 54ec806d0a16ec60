// The public calls: each opens a connection of its own, and runs one tool on it.
#include "tools/delete.h"
#include "tools/deletion_preview.h"
#include "tools/explain.h"
#include "tools/namespaces.h"
#include "tools/orphans.h"
#include "tools/unstick.h"

namespace nsctl {
namespace {

using tools::BlockingClient;

template <typename Tool>
auto RunConnected(const ClusterConfig& cluster, const InspectOptions& options, const Tool& tool)
    -> std::invoke_result_t<Tool, BlockingClient&> {
  const auto client = BlockingClient::Open(cluster, options);
  if (!client.ok()) return client.status();
  return tool(**client);
}

InspectOptions InspectOptionsIn(const DeleteOptions& options) {
  return {options.controller.client, options.controller.discovery.stateless_groups};
}

}  // namespace

absl::StatusOr<std::vector<Explanation>> Explain(const ClusterConfig& cluster,
                                                 const std::vector<std::string>& namespaces,
                                                 const InspectOptions& options) {
  return RunConnected(cluster, options, [&](BlockingClient& client) {
    return tools::Explain(client, {.names = namespaces});
  });
}

absl::StatusOr<DeletionPlan> PlanDeletion(const ClusterConfig& cluster, const NamespaceQuery& query,
                                          const DeleteOptions& options) {
  return RunConnected(cluster, InspectOptionsIn(options), [&](BlockingClient& client) {
    return tools::PlanDeletion(client, query, options);
  });
}

absl::StatusOr<DeletionPreview> PreviewDeletion(const ClusterConfig& cluster,
                                                const DeletionPlan& plan,
                                                const DeleteOptions& options) {
  auto preview = RunConnected(cluster, InspectOptionsIn(options), [&](BlockingClient& client) {
    return tools::PreviewDeletion(client, plan, options);
  });
  if (!preview.ok()) return preview.status();
  return std::move(preview->content);
}

absl::StatusOr<std::vector<Change>> DeleteNamespaces(const ClusterConfig& cluster,
                                                     const DeletionPlan& plan,
                                                     const DeleteOptions& options) {
  auto report = RunConnected(cluster, InspectOptionsIn(options), [&](BlockingClient& client) {
    return tools::DeleteNamespaces(client, plan, options);
  });
  if (!report.ok()) return report.status();
  return std::move(report->changes);
}

absl::StatusOr<UnstickPlan> PlanUnstick(const ClusterConfig& cluster, const std::string& ns,
                                        const std::string& finalizer,
                                        const InspectOptions& options) {
  if (finalizer.empty()) return absl::InvalidArgumentError("the finalizer's name is empty");
  auto cure = RunConnected(cluster, options, [&](BlockingClient& client) {
    return tools::PlanCure(client, {.names = {ns}}, {.finalizer = finalizer});
  });
  if (!cure.ok()) return cure.status();
  auto& [planned, objects] = cure->namespaces.front();
  return UnstickPlan{planned, finalizer, std::move(objects), std::move(cure->unreadable)};
}

absl::StatusOr<std::vector<Change>> Unstick(const ClusterConfig& cluster, const UnstickPlan& plan,
                                            const UnstickAudit& audit,
                                            const InspectOptions& options) {
  if (absl::Status valid = tools::ValidateNamespaceName(plan.ns.name); !valid.ok()) return valid;
  if (!audit) return absl::InvalidArgumentError("an audit callback is required");
  const tools::CurePlan cure{.obstacle = {.finalizer = plan.finalizer},
                             .namespaces = {{plan.ns, plan.objects}}};
  return RunConnected(cluster, options, [&](BlockingClient& client) {
    return tools::ApplyCure(client, cure, [&](const NamespaceRef&, const UnstickRecord& record) {
      return audit(record);
    });
  });
}

absl::StatusOr<OrphanReport> FindOrphans(const ClusterConfig& cluster,
                                         const InspectOptions& options) {
  return RunConnected(cluster, options,
                      [](BlockingClient& client) { return tools::FindOrphans(client); });
}

absl::StatusOr<std::vector<Change>> DeleteOrphans(const ClusterConfig& cluster,
                                                  std::vector<Orphan> orphans,
                                                  const InspectOptions& options) {
  return RunConnected(cluster, options, [&](BlockingClient& client) {
    return tools::DeleteOrphans(client, std::move(orphans));
  });
}

}  // namespace nsctl
