// The public calls. Each runs one tool, on the caller's connection or on one that it opens.
#include "tools/check.h"
#include "tools/delete.h"
#include "tools/deletion_preview.h"
#include "tools/explain.h"
#include "tools/fence.h"
#include "tools/last_look.h"
#include "tools/namespaces.h"
#include "tools/orphans.h"
#include "tools/unstick.h"

namespace nsctl {
namespace {

using tools::BlockingClient;
using tools::Client;
using tools::Task;

// It owns its arguments, and outlives the Task that it makes.
template <typename Result>
using Tool = std::function<Task<absl::StatusOr<Result>>(Client&)>;

template <typename Work>
auto RunConnected(const ClusterConfig& cluster, const InspectOptions& options, const Work& work)
    -> std::invoke_result_t<Work, BlockingClient&> {
  const auto client = BlockingClient::Open(cluster, options);
  if (!client.ok()) return client.status();
  return work(**client);
}

template <typename Result>
absl::StatusOr<Result> RunTool(const ClusterConfig& cluster, const InspectOptions& options,
                               const Tool<Result>& tool) {
  return RunConnected(cluster, options,
                      [&](BlockingClient& client) { return client.Run(tool(client)); });
}

template <typename Result>
class ToolCall {
 public:
  ToolCall(Connection connection, const InspectOptions& options, Tool<Result> tool,
           std::function<void(absl::StatusOr<Result>)> done)
      : api_(std::move(connection), options.client),
        client_(api_, options.stateless_groups),
        tool_(std::move(tool)),
        task_(api_.clock(), tool_(client_), std::move(done)) {}

 private:
  kube::ApiClient api_;
  Client client_;
  Tool<Result> tool_;
  tools::RunningTask<absl::StatusOr<Result>> task_;
};

absl::Status ValidateCall(const Connection& connection, const InspectOptions& options) {
  if (connection.clock && connection.transport) return Validate({.client = options.client});
  return absl::InvalidArgumentError("the connection needs both a clock and a transport");
}

// `valid` is what the caller has found of the arguments.
template <typename Result>
Handle StartTool(Connection connection, const InspectOptions& options, Tool<Result> tool,
                 std::function<void(absl::StatusOr<Result>)> done, absl::Status valid = {}) {
  if (!done) done = [](const absl::StatusOr<Result>&) {};
  valid.Update(ValidateCall(connection, options));
  if (!connection.clock) {
    done(valid);
    return {};
  }
  if (!valid.ok()) {
    return connection.clock->Schedule(Duration::zero(), [done, valid] { done(valid); });
  }
  return Handle([call = std::make_shared<ToolCall<Result>>(std::move(connection), options,
                                                           std::move(tool), std::move(done))] {});
}

InspectOptions InspectOptionsIn(const ControllerConfig& config) {
  return {config.client, config.discovery.stateless_groups};
}

Task<absl::StatusOr<UnstickPlan>> PlanOneCure(Client& client, const std::string& ns,
                                              const std::string& finalizer) {
  if (finalizer.empty()) co_return absl::InvalidArgumentError("the finalizer's name is empty");
  const NamespaceQuery query{.names = std::vector(1, ns)};
  const tools::Obstacle obstacle{.finalizer = finalizer};
  absl::StatusOr<tools::CurePlan> cure = co_await tools::PlanCure(client, query, obstacle);
  if (!cure.ok()) co_return cure.status();
  tools::CurePlan::Part& part = cure->namespaces.front();
  co_return UnstickPlan{part.ns, finalizer, std::move(part.objects), std::move(cure->unreadable)};
}

Task<absl::StatusOr<std::vector<Change>>> ApplyOneCure(Client& client, const UnstickPlan& plan,
                                                       std::shared_ptr<const UnstickAudit> audit) {
  if (absl::Status valid = tools::ValidateNamespaceName(plan.ns.name); !valid.ok()) co_return valid;
  if (!*audit) co_return absl::InvalidArgumentError("an audit callback is required");
  tools::CurePlan cure{.obstacle = {.finalizer = plan.finalizer}};
  cure.namespaces.push_back({plan.ns, plan.objects});
  const tools::CureAudit record = [audit](const NamespaceRef&, const UnstickRecord& change) {
    return (*audit)(change);
  };
  co_return co_await tools::ApplyCure(client, cure, record);
}

Tool<CheckReport> CheckTool(const ControllerConfig& config) {
  return [config](Client& client) { return tools::Check(client, config); };
}

Tool<std::vector<Explanation>> ExplainTool(const std::vector<std::string>& namespaces) {
  return [query = NamespaceQuery{.names = namespaces}, none = tools::FailedSweeps()](
             Client& client) { return tools::Explain(client, query, none); };
}

Tool<UnstickPlan> PlanUnstickTool(const std::string& ns, const std::string& finalizer) {
  return [ns, finalizer](Client& client) { return PlanOneCure(client, ns, finalizer); };
}

Tool<std::vector<Change>> UnstickTool(const UnstickPlan& plan,
                                      std::shared_ptr<const UnstickAudit> audit) {
  return [plan, audit](Client& client) { return ApplyOneCure(client, plan, audit); };
}

Tool<std::vector<Change>> DeleteOrphansTool(std::vector<Orphan> orphans) {
  return [orphans = std::move(orphans)](Client& client) {
    return tools::DeleteOrphans(client, orphans);
  };
}

Tool<std::vector<OrphansFound>> LastLookTool(const std::vector<NamespaceRef>& namespaces,
                                             const ControllerConfig& config) {
  return [namespaces, config](Client& client) {
    return tools::RemoveLateObjects(client, namespaces, config);
  };
}

}  // namespace

absl::StatusOr<CheckReport> Check(const ClusterConfig& cluster, const ControllerConfig& config) {
  if (absl::Status valid = Validate(config); !valid.ok()) return valid;
  return RunTool(cluster, InspectOptionsIn(config), CheckTool(config));
}

Handle Check(Connection connection, const ControllerConfig& config,
             std::function<void(absl::StatusOr<CheckReport>)> done) {
  return StartTool(std::move(connection), InspectOptionsIn(config), CheckTool(config),
                   std::move(done), Validate(config));
}

absl::StatusOr<std::vector<Explanation>> Explain(const ClusterConfig& cluster,
                                                 const std::vector<std::string>& namespaces,
                                                 const InspectOptions& options) {
  return RunTool(cluster, options, ExplainTool(namespaces));
}

Handle Explain(Connection connection, const std::vector<std::string>& namespaces,
               const InspectOptions& options,
               std::function<void(absl::StatusOr<std::vector<Explanation>>)> done) {
  return StartTool(std::move(connection), options, ExplainTool(namespaces), std::move(done));
}

absl::StatusOr<DeletionPlan> PlanDeletion(const ClusterConfig& cluster, const NamespaceQuery& query,
                                          const DeleteOptions& options) {
  return RunConnected(cluster, InspectOptionsIn(options.controller), [&](BlockingClient& client) {
    return tools::PlanDeletion(client, query, options);
  });
}

absl::StatusOr<DeletionPreview> PreviewDeletion(const ClusterConfig& cluster,
                                                const DeletionPlan& plan,
                                                const DeleteOptions& options) {
  auto preview = RunConnected(
      cluster, InspectOptionsIn(options.controller),
      [&](BlockingClient& client) { return tools::PreviewDeletion(client, plan, options); });
  if (!preview.ok()) return preview.status();
  return std::move(preview->content);
}

absl::StatusOr<std::vector<Change>> DeleteNamespaces(const ClusterConfig& cluster,
                                                     const DeletionPlan& plan,
                                                     const DeleteOptions& options) {
  auto report = RunConnected(
      cluster, InspectOptionsIn(options.controller),
      [&](BlockingClient& client) { return tools::DeleteNamespaces(client, plan, options); });
  if (!report.ok()) return report.status();
  return std::move(report->changes);
}

absl::StatusOr<UnstickPlan> PlanUnstick(const ClusterConfig& cluster, const std::string& ns,
                                        const std::string& finalizer,
                                        const InspectOptions& options) {
  return RunTool(cluster, options, PlanUnstickTool(ns, finalizer));
}

Handle PlanUnstick(Connection connection, const std::string& ns, const std::string& finalizer,
                   const InspectOptions& options,
                   std::function<void(absl::StatusOr<UnstickPlan>)> done) {
  return StartTool(std::move(connection), options, PlanUnstickTool(ns, finalizer), std::move(done));
}

absl::StatusOr<std::vector<Change>> Unstick(const ClusterConfig& cluster, const UnstickPlan& plan,
                                            const UnstickAudit& audit,
                                            const InspectOptions& options) {
  // The caller's own function, and not a copy, since it may keep state.
  const std::shared_ptr<const UnstickAudit> borrowed(&audit, [](const UnstickAudit*) {});
  return RunTool(cluster, options, UnstickTool(plan, borrowed));
}

Handle Unstick(Connection connection, const UnstickPlan& plan, UnstickAudit audit,
               const InspectOptions& options,
               std::function<void(absl::StatusOr<std::vector<Change>>)> done) {
  return StartTool(std::move(connection), options,
                   UnstickTool(plan, std::make_shared<UnstickAudit>(std::move(audit))),
                   std::move(done));
}

Handle ApplyFence(Connection connection, const ControllerConfig& config,
                  std::function<void(absl::StatusOr<AppliedFence>)> done) {
  return StartTool<AppliedFence>(
      std::move(connection), InspectOptionsIn(config),
      [config](Client& client) { return tools::ApplyFence(client, config); }, std::move(done),
      Validate(config));
}

Handle RemoveFence(Connection connection, const ControllerConfig& config,
                   std::function<void(absl::StatusOr<bool>)> done) {
  return StartTool<bool>(std::move(connection), InspectOptionsIn(config), tools::RemoveFence,
                         std::move(done));
}

absl::StatusOr<OrphanReport> FindOrphans(const ClusterConfig& cluster,
                                         const InspectOptions& options) {
  return RunTool<OrphanReport>(cluster, options, tools::FindOrphans);
}

Handle FindOrphans(Connection connection, const InspectOptions& options,
                   std::function<void(absl::StatusOr<OrphanReport>)> done) {
  return StartTool<OrphanReport>(std::move(connection), options, tools::FindOrphans,
                                 std::move(done));
}

absl::StatusOr<std::vector<Change>> DeleteOrphans(const ClusterConfig& cluster,
                                                  std::vector<Orphan> orphans,
                                                  const InspectOptions& options) {
  return RunTool(cluster, options, DeleteOrphansTool(std::move(orphans)));
}

Handle DeleteOrphans(Connection connection, std::vector<Orphan> orphans,
                     const InspectOptions& options,
                     std::function<void(absl::StatusOr<std::vector<Change>>)> done) {
  return StartTool(std::move(connection), options, DeleteOrphansTool(std::move(orphans)),
                   std::move(done));
}

absl::StatusOr<std::vector<OrphansFound>> RemoveLateObjects(
    const ClusterConfig& cluster, const std::vector<NamespaceRef>& namespaces,
    const ControllerConfig& config) {
  if (absl::Status valid = Validate(config); !valid.ok()) return valid;
  return RunTool(cluster, InspectOptionsIn(config), LastLookTool(namespaces, config));
}

Handle RemoveLateObjects(Connection connection, const std::vector<NamespaceRef>& namespaces,
                         const ControllerConfig& config,
                         std::function<void(absl::StatusOr<std::vector<OrphansFound>>)> done) {
  return StartTool(std::move(connection), InspectOptionsIn(config),
                   LastLookTool(namespaces, config), std::move(done), Validate(config));
}

}  // namespace nsctl
