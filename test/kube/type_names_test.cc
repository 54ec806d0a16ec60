#include "kube/type_names.h"

#include <gmock/gmock.h>

#include "kube/discover.h"
#include "support/cluster_test.h"

namespace nsctl::test {
namespace {

using RealTypeNames = ClusterTest;

TEST_F(RealTypeNames, ResolveAsInKubectl) {
  using Names = std::vector<std::string>;
  admin().InstallCrds(
      {Crd("alpha.example.com", "Route").With("/spec/names/shortNames", boost::json::array{"rt"}),
       Crd("beta.example.com", "Route"), Crd("beta.example.com", "Deployment"),
       Crd("gamma.example.com", "Gate").With("/spec/names/singular", "door")});
  const auto discovered = BlockingDiscoverer(plane().Config(Account::kAdmin)).Fetch();
  ASSERT_TRUE(discovered.ok()) << discovered.status();
  const std::string alpha = "routes.alpha.example.com";
  const std::string beta = "routes.beta.example.com";
  for (const auto& [name, expected] : std::map<std::string, Names>{
           {"secrets", {"secrets"}},
           {"Secret", {"secrets"}},
           {"secrets.v1.", {"secrets"}},
           {"cm", {"configmaps"}},
           {"events", {"events"}},
           {"deployments", {"deployments.apps"}},
           {"deploy.app", {"deployments.apps"}},
           {"Deployment.v1.apps", {"deployments.apps"}},
           {"deployment.beta", {"deployments.beta.example.com"}},
           {"hpa.v1.autoscaling", {"horizontalpodautoscalers.autoscaling"}},
           {"routes", {alpha}},
           {"rt", {alpha}},
           {"route.beta.example.com", {beta}},
           {"routes.v1.beta.example.com", {beta}},
           {"door", {"gates.gamma.example.com"}},
           {"Gate", {"gates.gamma.example.com"}},
           {"*.beta.example.com", {"deployments.beta.example.com", beta}},
           {"*.example.com", {}},
           {"routes.example.com", {}},
           {"routes.v2.beta.example.com", {}},
           {"rt.beta", {}},
           {"rout", {}},
           {"*", {}},
           {"", {}}}) {
    Names found;
    for (const auto& type : kube::ResolveTypeName(*discovered, name)) found.push_back(type->Name());
    EXPECT_EQ(found, expected) << name;
  }
}

}  // namespace
}  // namespace nsctl::test
