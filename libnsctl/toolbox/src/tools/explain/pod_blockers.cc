#include <fmt/format.h>

#include "deletion/pods.h"
#include "tools/explain/blockers.h"
#include "tools/recorded_errors.h"

namespace nsctl::tools {
namespace {

std::string DescribeNode(const std::string& node, NodeState state) {
  if (state == NodeState::kGone) return fmt::format("node {}, which is gone,", node);
  if (state == NodeState::kNotReady) return fmt::format("node {}, which is NotReady,", node);
  return "node " + node;
}

Blocker StoppingPodBlocker(Diagnosis& diagnosis, const StoppingPod& pod, WallTime now) {
  const NodeState state = StateOfNode(diagnosis.cluster.Get(NodePath(pod.node)));
  const std::string node = DescribeNode(pod.node, state);
  Blocker blocker{.kind = BlockerKind::kTerminatingPod,
                  .type = "pods",
                  .name = pod.name,
                  .node = pod.node,
                  .since = pod.deadline};
  if (pod.deadline > now) {
    blocker.cause = "pods are in their grace period";
    blocker.message = fmt::format("pod {} on {} has {} of its grace period left", pod.name, node,
                                  TimeBetween(now, pod.deadline));
    blocker.advice = "Wait: its kubelet removes it once it has stopped.";
    return blocker;
  }
  blocker.cause = fmt::format("pods on {} are overdue", node);
  blocker.message =
      fmt::format("pod {} on {} is {} overdue", pod.name, node, TimeBetween(pod.deadline, now));
  if (state == NodeState::kReady) {
    Quote(LastWarningAbout(diagnosis.cluster, diagnosis.name, pod.uid), blocker);
    blocker.advice = "The node is Ready, so the pod may still run. Mend or restart its kubelet.";
  } else if (state == NodeState::kUnreadable) {
    blocker.advice =
        "Only the node's kubelet can confirm that it has stopped. Ask someone who may read nodes.";
  } else {
    blocker.advice = "Bring the node back or, once you are sure that nothing runs on it:";
    blocker.next_step = {"nsctl", "unstick", diagnosis.Pinned(), "--node=" + pod.node};
  }
  return blocker;
}

// For a user who may not list pods. The stock controller reports those that outstay their grace
// period as a failure, in these words, and leaves them out of its count of what remains.
void AddRecordedPods(Diagnosis& diagnosis) {
  if (!diagnosis.MayNotList("pods") ||
      diagnosis.Condition("NamespaceDeletionContentFailure").find("for gvr: /v1, Resource=pods") ==
          std::string::npos) {
    return;
  }
  const std::string cause = "the namespace controller reports pods that should have gone by now";
  diagnosis.blockers.push_back(
      {.kind = BlockerKind::kTerminatingPod,
       .type = "pods",
       .message = cause,
       .advice = "Their node may be down. Ask again as someone who may list pods.",
       .cause = cause});
}

}  // namespace

void AddPodBlockers(Diagnosis& diagnosis) {
  AddRecordedPods(diagnosis);
  const auto& pods = diagnosis.stopping_pods;
  if (!pods.ok()) {
    return diagnosis.blockers.push_back(Unlistable("pods", pods.status()));
  }
  const WallTime now = diagnosis.now;
  // The overdue come first.
  std::map<std::pair<bool, std::string>, std::vector<Blocker>> by_cause;
  for (const StoppingPod& pod : *pods) {
    Blocker blocker = StoppingPodBlocker(diagnosis, pod, now);
    std::vector<Blocker>& alike = by_cause[{pod.deadline > now, blocker.cause}];
    if (alike.size() <= kNamedObjectsPerCause) {
      alike.push_back(std::move(blocker));
    } else {
      ++alike.back().count;
    }
  }
  for (auto& [key, alike] : by_cause) {
    if (alike.size() > kNamedObjectsPerCause) {
      Blocker& rest = alike.back();
      rest.name.clear();
      if (rest.since > now) rest.node.clear();
      rest.since.reset();
      rest.message = fmt::format("{} more {}", rest.count, rest.cause);
    }
    std::ranges::move(alike, std::back_inserter(diagnosis.blockers));
  }
}

}  // namespace nsctl::tools
