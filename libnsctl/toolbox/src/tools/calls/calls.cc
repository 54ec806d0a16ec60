// The public calls. Each runs one tool on the caller's connection, or waits for that on its own.
#include "nsctl/blocking.h"
#include "tools/calls/batch_deletion.h"
#include "tools/check.h"
#include "tools/deletion_plan.h"
#include "tools/explain/deletion_preview.h"
#include "tools/explain/explain.h"
#include "tools/fence.h"
#include "tools/repair/late_objects.h"
#include "tools/repair/orphans.h"
#include "tools/repair/unstick.h"
#include "tools/ties/ties.h"

namespace nsctl {
namespace {

template <typename Result>
using Callback = std::function<void(absl::StatusOr<Result>)>;

absl::Status IncompleteConnection() {
  return absl::InvalidArgumentError("the connection needs both a clock and a transport");
}

// Its frame owns the client, and the arguments that the tool takes by reference.
template <typename Result, typename Tool, typename... Args>
tools::Task<absl::StatusOr<Result>> RunTool(Connection connection, ControllerConfig config,
                                            Tool tool, Args... args) {
  if (!connection.transport) co_return IncompleteConnection();
  if (absl::Status valid = Validate(config); !valid.ok()) co_return valid;
  kube::ApiClient api(kube::RateLimiter::ForOneCall(connection, config.client), config.client);
  tools::TaskClient client(api, config.discovery.stateless_groups);
  co_return co_await tool(client, args...);
}

template <typename Result, typename Tool, typename... Args>
Handle StartTool(const Connection& connection, const ControllerConfig& config,
                 Callback<Result> done, Tool tool, Args... args) {
  if (!done) done = [](const absl::StatusOr<Result>&) {};
  if (!connection.clock) {
    done(IncompleteConnection());
    return {};
  }
  auto running = std::make_shared<tools::RunningTask<absl::StatusOr<Result>>>(
      *connection.clock, RunTool<Result>(connection, config, tool, std::move(args)...),
      std::move(done));
  // The clock has to outlast it.
  return Handle([running, clock = connection.clock]() mutable { running.reset(); });
}

// Waits for the form of a call that takes a Connection.
template <typename Result, typename... Params, typename... Args>
absl::StatusOr<Result> Block(const ClusterConfig& cluster, Handle (*call)(Connection, Params...),
                             const Args&... args) {
  const absl::StatusOr<std::unique_ptr<EventLoop>> loop = EventLoop::Open(cluster);
  if (!loop.ok()) return loop.status();
  return (*loop)->Wait<absl::StatusOr<Result>>(
      [&](auto done) { return call((*loop)->connection(), args..., done); });
}

// Its engine sends as part of the call, so its limits bound no controller of the host's.
tools::Task<absl::StatusOr<DeletionReport>> DeleteBatchAsOneCall(tools::TaskClient& client,
                                                                 const DeletionPlan& plan,
                                                                 const DeleteOptions& options) {
  return tools::DeleteBatch(client, client.api().connection(), plan, options);
}

ControllerConfig ConfigFor(const InspectOptions& options) {
  return {.client = options.client, .discovery = {.stateless_groups = options.stateless_groups}};
}

}  // namespace

Handle Check(Connection connection, const ControllerConfig& config, Callback<CheckReport> done) {
  return StartTool(connection, config, std::move(done), tools::Check, config);
}

absl::StatusOr<CheckReport> Check(const ClusterConfig& cluster, const ControllerConfig& config) {
  return Block<CheckReport>(cluster, Check, config);
}

Handle ApplyFence(Connection connection, const ControllerConfig& config,
                  Callback<AppliedFence> done) {
  return StartTool(connection, config, std::move(done), tools::ApplyFence, config);
}

Handle RemoveFence(Connection connection, const ControllerConfig& config,
                   const FenceRemoval& removal, Callback<bool> done) {
  return StartTool(connection, config, std::move(done), tools::RemoveFence, removal);
}

Handle ExplainMatching(Connection connection, const NamespaceQuery& query,
                       const InspectOptions& options, Callback<std::vector<Explanation>> done) {
  return StartTool(connection, ConfigFor(options), std::move(done), tools::Explain, query,
                   tools::FailedSweeps());
}

Handle Explain(Connection connection, const std::vector<std::string>& namespaces,
               const InspectOptions& options, Callback<std::vector<Explanation>> done) {
  return StartTool(connection, ConfigFor(options), std::move(done), tools::Explain,
                   NamespaceQuery{namespaces}, tools::FailedSweeps());
}

absl::StatusOr<std::vector<Explanation>> Explain(const ClusterConfig& cluster,
                                                 const std::vector<std::string>& namespaces,
                                                 const InspectOptions& options) {
  return Block<std::vector<Explanation>>(cluster, Explain, namespaces, options);
}

Handle PlanDeletion(Connection connection, const NamespaceQuery& query,
                    const DeleteOptions& options, Callback<DeletionPlan> done) {
  return StartTool(connection, options.controller, std::move(done), tools::PlanDeletion, query,
                   options);
}

absl::StatusOr<DeletionPlan> PlanDeletion(const ClusterConfig& cluster, const NamespaceQuery& query,
                                          const DeleteOptions& options) {
  return Block<DeletionPlan>(cluster, PlanDeletion, query, options);
}

Handle PreviewDeletion(Connection connection, const DeletionPlan& plan,
                       const DeleteOptions& options, Callback<DeletionPreview> done) {
  return StartTool(connection, options.controller, std::move(done), tools::PreviewDeletion, plan,
                   options);
}

absl::StatusOr<DeletionPreview> PreviewDeletion(const ClusterConfig& cluster,
                                                const DeletionPlan& plan,
                                                const DeleteOptions& options) {
  return Block<DeletionPreview>(cluster, PreviewDeletion, plan, options);
}

Handle RehearseDeletion(Connection connection, const DeletionPlan& plan,
                        const DeleteOptions& options, Callback<std::vector<Change>> done) {
  return StartTool(connection, options.controller, std::move(done), tools::RehearseDeletion, plan);
}

Handle FindSideEffects(Connection connection, const DeletionPlan& plan,
                       const DeleteOptions& options, Callback<SideEffects> done) {
  return StartTool(connection, options.controller, std::move(done), tools::FindSideEffects, plan);
}

Handle DeleteNamespaces(Connection connection, const DeletionPlan& plan,
                        const DeleteOptions& options, Callback<DeletionReport> done) {
  return StartTool(connection, options.controller, std::move(done), DeleteBatchAsOneCall, plan,
                   options);
}

absl::StatusOr<std::vector<Change>> DeleteNamespaces(const ClusterConfig& cluster,
                                                     const DeletionPlan& plan,
                                                     const DeleteOptions& options) {
  // Nothing is found out that would not be returned.
  DeleteOptions changes_only = options;
  changes_only.explain = changes_only.controller.remove_late_objects = false;
  auto report = Block<DeletionReport>(cluster, DeleteNamespaces, plan, changes_only);
  if (!report.ok()) return report.status();
  return std::move(report->changes);
}

Handle RemoveLateObjects(Connection connection, const std::vector<NamespaceRef>& namespaces,
                         const ControllerConfig& config, Callback<std::vector<OrphansFound>> done) {
  return StartTool(connection, config, std::move(done), tools::RemoveLateObjects, namespaces,
                   config);
}

absl::StatusOr<std::vector<OrphansFound>> RemoveLateObjects(
    const ClusterConfig& cluster, const std::vector<NamespaceRef>& namespaces,
    const ControllerConfig& config) {
  return Block<std::vector<OrphansFound>>(cluster, RemoveLateObjects, namespaces, config);
}

Handle PlanUnstick(Connection connection, const NamespaceQuery& query, const Obstacle& obstacle,
                   const InspectOptions& options, Callback<UnstickPlan> done) {
  return StartTool(connection, ConfigFor(options), std::move(done), tools::PlanUnstick, query,
                   obstacle);
}

absl::StatusOr<UnstickPlan> PlanUnstick(const ClusterConfig& cluster, const NamespaceQuery& query,
                                        const Obstacle& obstacle, const InspectOptions& options) {
  return Block<UnstickPlan>(cluster, PlanUnstick, query, obstacle, options);
}

Handle Unstick(Connection connection, const UnstickPlan& plan, UnstickAudit audit,
               const InspectOptions& options, Callback<std::vector<Change>> done) {
  return StartTool(connection, ConfigFor(options), std::move(done), tools::Unstick, plan,
                   std::move(audit), options);
}

absl::StatusOr<std::vector<Change>> Unstick(const ClusterConfig& cluster, const UnstickPlan& plan,
                                            const UnstickAudit& audit,
                                            const InspectOptions& options) {
  // The caller's own function, and not a copy, since it may keep state.
  const UnstickAudit borrowed = audit ? std::cref(audit) : UnstickAudit();
  return Block<std::vector<Change>>(cluster, Unstick, plan, borrowed, options);
}

Handle FindOrphans(Connection connection, const InspectOptions& options,
                   Callback<OrphanReport> done) {
  return StartTool(connection, ConfigFor(options), std::move(done), tools::FindOrphans);
}

absl::StatusOr<OrphanReport> FindOrphans(const ClusterConfig& cluster,
                                         const InspectOptions& options) {
  return Block<OrphanReport>(cluster, FindOrphans, options);
}

Handle DeleteOrphans(Connection connection, std::vector<Orphan> orphans,
                     const InspectOptions& options, Callback<std::vector<Change>> done) {
  return StartTool(connection, ConfigFor(options), std::move(done), tools::DeleteOrphans,
                   std::move(orphans), options);
}

absl::StatusOr<std::vector<Change>> DeleteOrphans(const ClusterConfig& cluster,
                                                  std::vector<Orphan> orphans,
                                                  const InspectOptions& options) {
  return Block<std::vector<Change>>(cluster, DeleteOrphans, orphans, options);
}

}  // namespace nsctl
