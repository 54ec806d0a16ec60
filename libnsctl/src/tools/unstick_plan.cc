#include <algorithm>

#include "tools/inventory.h"
#include "tools/namespaces.h"
#include "tools/pods.h"
#include "tools/unstick.h"

namespace nsctl::tools {
namespace {

absl::Status FindHeldObjects(BlockingClient& client, const NamespaceObjects& objects,
                             CurePlan& plan) {
  const absl::StatusOr<kube::Discovered> discovered = client.Discover();
  if (!discovered.ok()) return discovered.status();
  std::vector<std::string> names;
  names.reserve(plan.namespaces.size());
  for (const CurePlan::Part& part : plan.namespaces) names.push_back(part.ns.name);
  const Inventory inventory = TakeInventory(client, *discovered, names, kSampleAll);
  plan.unreadable = UnreadableIn(*discovered, inventory);

  const std::string& wanted = plan.obstacle.finalizer;
  for (auto& [ns, held_objects] : plan.namespaces) {
    for (const auto& [type, holding] : inventory.at(ns.name)) {
      for (const auto& [finalizer, held] : holding.held) {
        plan.others.insert(finalizer);
        if (finalizer != wanted) continue;
        for (const Sample& object : held.samples) {
          held_objects.push_back({type, ns.name, object.name, object.uid});
        }
      }
    }
    std::vector<std::string> own = TextsAt(objects.at(ns.name), "/spec/finalizers");
    // Removing that one would leak the namespace's content.
    std::erase(own, kube::kOurFinalizer);
    std::ranges::copy(TextsAt(objects.at(ns.name), "/metadata/finalizers"),
                      std::back_inserter(own));
    plan.others.insert(own.begin(), own.end());
    if (std::ranges::count(own, wanted) > 0) held_objects.push_back(AsObject(ns));
  }
  plan.others.erase(wanted);
  return absl::OkStatus();
}

absl::Status FindOverduePods(BlockingClient& client, CurePlan& plan) {
  if (absl::Status lost = CheckNodeIsLost(client, plan.obstacle.node); !lost.ok()) return lost;
  for (auto& [ns, overdue] : plan.namespaces) {
    const auto pods = ListStoppingPods(client, ns.name);
    if (!pods.ok()) return Cannot("list the pods of " + ns.name, pods.status());
    for (const StoppingPod& pod : *pods) {
      if (pod.deadline > client.clock().WallNow()) continue;
      plan.others.insert(pod.node);
      if (pod.node == plan.obstacle.node) overdue.push_back({"pods", ns.name, pod.name, pod.uid});
    }
  }
  plan.others.erase(plan.obstacle.node);
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckNodeIsLost(BlockingClient& client, const std::string& node) {
  const absl::StatusOr<Json> object = client.Get(NodePath(node));
  const NodeState state = StateOfNode(object);
  if (state == NodeState::kUnreadable) return Cannot("read node " + node, object.status());
  if (state != NodeState::kReady) return absl::OkStatus();
  return absl::FailedPreconditionError("node " + node + " is Ready, so its pods may still run");
}

absl::StatusOr<CurePlan> PlanCure(BlockingClient& client, const NamespaceQuery& query,
                                  const Obstacle& obstacle) {
  const auto objects = ReadNamespaces(client, query, Listed::kTerminating);
  if (!objects.ok()) return objects.status();
  CurePlan plan{.obstacle = obstacle};
  for (const auto& [name, object] : *objects) {
    if (object.is_null()) {
      if (objects->size() > 1) continue;
      return absl::NotFoundError("namespace " + name + " does not exist");
    }
    if (!IsTerminating(object)) {
      return absl::FailedPreconditionError("namespace " + name + " is not terminating");
    }
    plan.namespaces.push_back({.ns = {name, TextAt(object, "/metadata/uid")}});
  }
  if (plan.namespaces.empty()) return plan;
  absl::Status found = obstacle.node.empty() ? FindHeldObjects(client, *objects, plan)
                                             : FindOverduePods(client, plan);
  if (!found.ok()) return found;
  return plan;
}

}  // namespace nsctl::tools
