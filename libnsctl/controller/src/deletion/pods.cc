#include "deletion/pods.h"

#include "nsctl/text.h"

namespace nsctl::deletion {

std::optional<StoppingPod> AsStoppingPod(const Json& pod) {
  const auto deadline = text::ParseTimestamp(TextAt(pod, "/metadata/deletionTimestamp"));
  const Json* grace = Find(pod, "/metadata/deletionGracePeriodSeconds");
  if (!deadline || grace == nullptr || *grace == 0) return std::nullopt;
  return StoppingPod{TextAt(pod, "/metadata/name"), TextAt(pod, "/metadata/uid"),
                     TextAt(pod, "/spec/nodeName"), *deadline};
}

Task<absl::StatusOr<std::vector<StoppingPod>>> ListStoppingPods(TaskClient& client,
                                                                const std::string& ns) {
  std::vector<StoppingPod> pods;
  const kube::ListQuery query{.path = kube::NamespacePath(ns) + "/pods", .metadata_only = false};
  const kube::ItemSink keep = [&pods](const kube::ObjectMeta& meta, std::string_view json) {
    if (!meta.terminating) return;
    if (auto pod = AsStoppingPod(ParseJson(json))) pods.push_back(*std::move(pod));
  };
  const absl::Status listed = co_await client.List(query, keep);
  if (!listed.ok()) co_return listed;
  co_return std::move(pods);
}

std::string PodPath(const std::string& ns, const std::string& name) {
  return kube::NamespacePath(ns) + "/pods/" + text::PercentEncode(name);
}

std::string NodePath(const std::string& name) {
  return "/api/v1/nodes/" + text::PercentEncode(name);
}

NodeState StateOfNode(const absl::StatusOr<Json>& node) {
  if (!node.ok())
    return absl::IsNotFound(node.status()) ? NodeState::kGone : NodeState::kUnreadable;
  for (const Json& condition : ItemsAt(*node, "/status/conditions")) {
    if (TextAt(condition, "/type") == "Ready" && TextAt(condition, "/status") == "True") {
      return NodeState::kReady;
    }
  }
  return NodeState::kNotReady;
}

}  // namespace nsctl::deletion
