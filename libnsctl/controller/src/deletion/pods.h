// Pods that wait for a kubelet, and whether that kubelet is there.
#pragma once

#include <string>
#include <vector>

#include "deletion/common.h"

namespace nsctl::deletion {

struct StoppingPod {
  std::string name;
  std::string uid;
  std::string node;
  // The end of its grace period.
  WallTime deadline;
};

// Nothing unless the pod is terminating with a grace period.
std::optional<StoppingPod> AsStoppingPod(const Json& pod);

Task<absl::StatusOr<std::vector<StoppingPod>>> ListStoppingPods(TaskClient& client,
                                                                const std::string& ns);

std::string PodPath(const std::string& ns, const std::string& name);
std::string NodePath(const std::string& name);

enum class NodeState { kReady, kNotReady, kGone, kUnreadable };

// Takes the result of a GET of NodePath.
NodeState StateOfNode(const absl::StatusOr<Json>& node);

}  // namespace nsctl::deletion
