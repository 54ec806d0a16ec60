#include <algorithm>

#include "deletion/inventory.h"
#include "deletion/pods.h"
#include "tools/namespaces.h"
#include "tools/recorded_errors.h"
#include "tools/repair/unstick.h"

namespace nsctl::tools {
namespace {

// They wait for the finalizer too, though they could not be marked as deleted.
Task<void> AddOversized(TaskClient& client, const Json& ns, const TypeContent& content,
                        UnstickPlan& plan) {
  const auto claimed = content.claimed.find(plan.obstacle.finalizer);
  if (claimed == content.claimed.end() || !RecordsOversizedObject(ns)) co_return;
  const std::string name = TextAt(ns, "/metadata/name");
  for (const Sample& sample : claimed->second.samples) {
    if (sample.deleted_at) continue;
    const absl::StatusOr<Json> object =
        co_await client.Get(content.type->ObjectPath(name, sample.name));
    if (object.ok() && IsTooLargeToMark(ns, *object)) {
      plan.objects.push_back({content.type->Name(), name, sample.name, sample.uid});
    }
  }
}

Task<absl::Status> FindHeldObjects(TaskClient& client, const NamespaceObjects& objects,
                                   UnstickPlan& plan) {
  const absl::StatusOr<kube::Discovered> discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();
  const std::vector<std::string> names = NamesOf(plan.namespaces);
  const Keep keep{.samples = kSampleAll};
  const Inventory inventory = co_await TakeInventory(client, *discovered, names, keep);
  plan.unreadable = UnreadableIn(*discovered, inventory);

  const std::string& wanted = plan.obstacle.finalizer;
  for (const NamespaceRef& ns : plan.namespaces) {
    for (const auto& [type, content] : inventory.at(ns.name)) {
      for (const auto& [finalizer, held] : content.held) {
        plan.others.insert(finalizer);
        if (finalizer != wanted) continue;
        for (const Sample& object : held.samples) {
          plan.objects.push_back({type, ns.name, object.name, object.uid});
        }
      }
      co_await AddOversized(client, objects.at(ns.name), content, plan);
    }
    std::vector<std::string> own = TextsAt(objects.at(ns.name), "/spec/finalizers");
    // Removing that one would leak the namespace's content.
    std::erase(own, kube::kKubernetesFinalizer);
    std::ranges::copy(TextsAt(objects.at(ns.name), "/metadata/finalizers"),
                      std::back_inserter(own));
    plan.others.insert(own.begin(), own.end());
    if (std::ranges::count(own, wanted) > 0) plan.objects.push_back(AsObject(ns));
  }
  plan.others.erase(wanted);
  co_return absl::OkStatus();
}

Task<absl::Status> FindOverduePods(TaskClient& client, UnstickPlan& plan) {
  const absl::Status lost = co_await CheckNodeIsLost(client, plan.obstacle.node);
  if (!lost.ok()) co_return lost;
  const absl::StatusOr<WallTime> now = co_await client.AskServerTime();
  if (!now.ok()) co_return now.status();
  for (const NamespaceRef& ns : plan.namespaces) {
    const auto pods = co_await ListStoppingPods(client, ns.name);
    if (!pods.ok()) co_return Cannot("list the pods of " + ns.name, pods.status());
    for (const StoppingPod& pod : *pods) {
      if (pod.deadline > *now) continue;
      plan.others.insert(pod.node);
      if (pod.node == plan.obstacle.node)
        plan.objects.push_back({"pods", ns.name, pod.name, pod.uid});
    }
  }
  plan.others.erase(plan.obstacle.node);
  co_return absl::OkStatus();
}

}  // namespace

absl::Status ValidateObstacle(const Obstacle& obstacle) {
  if (obstacle.finalizer.empty() != obstacle.node.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError("give either a finalizer or a node");
}

Task<absl::Status> CheckNodeIsLost(TaskClient& client, const std::string& node) {
  const absl::StatusOr<Json> object = co_await client.Get(NodePath(node));
  const NodeState state = StateOfNode(object);
  if (state == NodeState::kUnreadable) co_return Cannot("read node " + node, object.status());
  if (state != NodeState::kReady) co_return absl::OkStatus();
  co_return absl::FailedPreconditionError("node " + node + " is Ready, so its pods may still run");
}

Task<absl::StatusOr<UnstickPlan>> PlanUnstick(TaskClient& client, const NamespaceQuery& query,
                                              const Obstacle& obstacle) {
  if (absl::Status valid = ValidateObstacle(obstacle); !valid.ok()) co_return valid;
  const auto objects = co_await ReadNamespaces(client, query, Listed::kTerminating);
  if (!objects.ok()) co_return objects.status();
  UnstickPlan plan;
  plan.obstacle = obstacle;
  for (const auto& [name, object] : *objects) {
    if (object.is_null()) {
      if (objects->size() > 1) continue;
      co_return absl::NotFoundError("namespace " + name + " does not exist");
    }
    if (!IsTerminating(object)) {
      co_return absl::FailedPreconditionError("namespace " + name + " is not terminating");
    }
    plan.namespaces.push_back({name, TextAt(object, "/metadata/uid")});
  }
  if (plan.namespaces.empty()) co_return plan;
  Task<absl::Status> search = obstacle.node.empty() ? FindHeldObjects(client, *objects, plan)
                                                    : FindOverduePods(client, plan);
  const absl::Status found = co_await std::move(search);
  if (!found.ok()) co_return found;
  co_return plan;
}

}  // namespace nsctl::tools
