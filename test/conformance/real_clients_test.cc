// Kubernetes' own programs, unmodified, against the fake.
#include "conformance/conformance.h"
#include "nsctl/fake/http_server.h"
#include "support/cluster_test.h"
#include "support/process.h"

namespace nsctl::test {
namespace {

class RealClients : public testing::Test {
 protected:
  void SetUp() override { RequireControlPlane(); }

  // What it printed, and on failure its errors.
  std::string Kubectl(const std::vector<std::string>& arguments) const {
    std::vector<std::string> command = {FindTool("kubectl").value(), kubeconfig_flag_,
                                        "--cache-dir=" + directory_.path().string()};
    command.insert(command.end(), arguments.begin(), arguments.end());
    const CommandResult result = RunCommand(command);
    return result.exit_code == 0 ? result.out : "failed: " + result.err;
  }

  std::unique_ptr<fake::HttpServer> server_ = fake::HttpServer::Start().value();
  TempDir directory_;
  std::string kubeconfig_flag_ =
      "--kubeconfig=" + directory_.Write("kubeconfig", server_->Kubeconfig()).string();
};

TEST_F(RealClients, KubectlCreatesListsAndDeletes) {
  EXPECT_EQ(Kubectl({"create", "namespace", "shop"}), "namespace/shop created\n");
  EXPECT_EQ(Kubectl({"-n", "shop", "create", "configmap", "a", "--from-literal=k=v"}),
            "configmap/a created\n");
  EXPECT_EQ(Kubectl({"-n", "shop", "create", "secret", "generic", "a", "--from-literal=k=v"}),
            "secret/a created\n");
  const std::string manifest = directory_.Write("pod.json", json::serialize(Pod("shop", "a").body));
  EXPECT_EQ(Kubectl({"create", "--validate=false", "-f", manifest}), "pod/a created\n");

  EXPECT_THAT(Kubectl({"get", "ns"}), testing::ContainsRegex("\nshop +Active "));
  EXPECT_EQ(Kubectl({"-n", "shop", "get", "cm,secrets", "-o", "jsonpath={.items[*].data.k}"}),
            "v dg==");
  EXPECT_THAT(Kubectl({"-n", "shop", "delete", "cm,po", "a"}), HasSubstr("pod \"a\" deleted"));
  EXPECT_EQ(Kubectl({"get", "cm,po,secrets", "-A", "-o", "name"}), "secret/a\n");
}

TEST_F(RealClients, TheStockControllerDeletesNamespaces) {
  server_->With([](fake::ApiServer& api) {
    ASSERT_TRUE(api.InstallCrd({"example.com", "widgets", "Widget"}).ok());
    for (const std::string& name : NumberedNames("e2e", 10)) {
      ASSERT_TRUE(api.CreateE2eNamespace(name).ok());
      ASSERT_TRUE(api.Create("widgets.example.com", name, "a").ok());
    }
  });
  const Process manager({FindTool("kube-controller-manager").value(), kubeconfig_flag_,
                         "--controllers=namespace", "--leader-elect=false", "--secure-port=0"});
  std::vector<std::string> command = NumberedNames("e2e", 10);
  command.insert(command.begin(), {"delete", "namespace", "--timeout=60s"});
  EXPECT_THAT(Kubectl(command), HasSubstr("namespace \"e2e-9\" deleted")) << manager.Stderr();
  server_->With([](fake::ApiServer& api) {
    EXPECT_EQ(api.CountObjects("namespaces"), 4);
    EXPECT_EQ(api.CountObjects(), 0);
  });
}

}  // namespace
}  // namespace nsctl::test
