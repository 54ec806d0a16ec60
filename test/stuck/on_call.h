// The commands beside the whole kube-controller-manager, with their default flags.
#pragma once

#include "stuck/stuck_test.h"

namespace nsctl::test {

class OnCall : public StuckTest {
 protected:
  static void SetUpTestSuite() {
    if (ControlPlane::WhyUnavailable()) return;
    own_plane = std::make_unique<ControlPlane>();
    manager = own_plane->StartControllerManager(StockTuning::kWhole);
  }

  static void TearDownTestSuite() {
    manager.reset();
    own_plane.reset();
  }

  static bool Reports(const std::string& ns, std::string_view condition) {
    return StringAt(admin().Condition(ns, condition), "/status") == "True";
  }

  // Gives Account::kVisitor these verbs on the Namespace, from inside it.
  static void MakeTenantOf(const std::string& ns, const std::string& verbs) {
    admin().Create(
        Role(ns, "tenant",
             R"([{"apiGroups": [""], "resources": ["namespaces"], "verbs": [)" + verbs + "]}]"));
    const Object binding = ClusterRoleBinding("tenant", "tenant", "User", "visitor");
    admin().Create(
        MakeObject("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings", ns, "tenant")
            .With("/subjects", binding.body.at("subjects"))
            .With("/roleRef", binding.body.at("roleRef"))
            .With("/roleRef/kind", "Role"));
    AdminClient visitor(plane().Config(Account::kVisitor));
    ASSERT_TRUE(WaitFor([&] { return visitor.Send(Method::kGet, Namespace(ns).path()).ok(); }));
  }

  static CommandResult Shell(const std::string& script) {
    return Paste("set -o pipefail; export KUBECONFIG=" +
                 plane().Kubeconfig(Account::kAdmin).string() + "; " + script);
  }

  static inline std::unique_ptr<Process> manager;
};

}  // namespace nsctl::test
