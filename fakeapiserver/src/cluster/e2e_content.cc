#include "cluster/e2e_content.h"

namespace nsctl::fake {

std::vector<E2eObject> E2eContent(const Cluster& cluster) {
  std::vector<E2eObject> objects;
  const auto add = [&](std::string_view resource, int count, const std::string& text) {
    const TypePtr type = cluster.FindType(resource);
    if (!type) return;
    const auto content = Content::From(ParseObject(text));
    for (int i = 0; i < count; ++i)
      objects.push_back({type->collection, "e2e-" + std::to_string(i), content});
  };
  const std::string pod_spec =
      R"({"containers":[{"name":"main","image":"pause"}],"terminationGracePeriodSeconds":30})";
  add("pods", 2, R"({"spec":)" + pod_spec + R"(,"status":{"phase":"Pending"}})");
  add("events", 5,
      R"({"involvedObject":{"kind":"Pod","name":"e2e-0"},"reason":"FailedScheduling","type":"Warning"})");
  add("serviceaccounts", 1, "{}");
  add("configmaps", 1, R"({"data":{"key":")" + std::string(1024, 'x') + R"("}})");
  add("secrets", 1, R"({"type":"Opaque","data":{"key":"dmFsdWU="}})");
  add("services", 1, R"({"spec":{"clusterIP":"None"}})");
  add("roles.rbac.authorization.k8s.io", 1,
      R"({"rules":[{"apiGroups":[""],"resources":["pods"],"verbs":["get"]}]})");
  add("rolebindings.rbac.authorization.k8s.io", 1,
      R"({"roleRef":{"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"e2e-0"}})");
  add("replicasets.apps", 1,
      R"({"spec":{"replicas":0,"selector":{"matchLabels":{"app":"e2e"}},)"
      R"("template":{"metadata":{"labels":{"app":"e2e"}},"spec":)" +
          pod_spec + "}}}");
  return objects;
}

}  // namespace nsctl::fake
