#include <boost/json/parse.hpp>

#include "support/cluster_test.h"

namespace nsctl::test {
namespace {

using RealServer = ClusterTest;

TEST_F(RealServer, AKubeconfigLeadsToAPoolThatCarriesManyWrites) {
  auto cluster = LoadKubeconfig({.path = plane().Kubeconfig(Account::kAdmin)});
  ASSERT_TRUE(cluster.ok()) << cluster.status();
  cluster->max_connections = 4;
  AdminClient client(*cluster);
  const std::string ns = NewNamespace();
  std::vector<Object> objects;
  for (const std::string& name : NumberedNames("map", 40)) {
    objects.push_back(ConfigMap(ns, name, 100'000));
  }
  client.CreateAll(objects);
  EXPECT_EQ(client.Get(objects[0].collection).at("items").as_array().size(), 40U);
}

TEST_F(RealServer, AnExecPluginNamedInAKubeconfigLogsIn) {
  const TempDir directory;
  const ClusterConfig admin_config = plane().Config(Account::kAdmin);
  directory.Write("ca.pem", admin_config.certificate_authority_pem);
  const auto plugin = directory.Write("login", R"(#!/bin/sh
printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential",'
printf '"status":{"token":"%s"}}' "$1"
)");
  std::filesystem::permissions(plugin, std::filesystem::perms::owner_all);
  const auto status_with = [&](const std::string& token) {
    const auto path = directory.Write("config", R"(
current-context: x
contexts: [{name: x, context: {cluster: c, user: u}}]
clusters:
- name: c
  cluster:
    certificate-authority: ca.pem
    server: )" + admin_config.server + R"(
users:
- name: u
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1
      interactiveMode: Never
      command: ./login
      args: [)" + token + "]");
    return AdminClient(LoadKubeconfig({.path = path}).value())
        .Send({.target = "/api/v1/pods"})
        .status;
  };
  EXPECT_EQ(status_with(admin_config.bearer_token), 200);
  EXPECT_EQ(status_with("wrong"), 401);
}

TEST_F(RealServer, AKubeconfigsImpersonationDecidesWhoActs) {
  if (plane().minor_version() < 28) GTEST_SKIP() << "SelfSubjectReview needs 1.28";
  const TempDir directory;
  std::string text = KubeconfigText(plane().Config(Account::kAdmin));
  text.insert(text.find("    token:"),
              "    as: jo\n    as-uid: '7'\n    as-groups: [a, b]\n    as-user-extra: "
              "{example.com/scopes: [x, y]}\n");
  AdminClient client(LoadKubeconfig({.path = directory.Write("config", text)}).value());
  EXPECT_EQ(client.Send({.target = "/api/v1/pods"}).status, 403);
  EXPECT_EQ(
      client
          .Create({"/apis/authentication.k8s.io/v1/selfsubjectreviews",
                   {{"kind", "SelfSubjectReview"}}})
          .at_pointer("/status/userInfo"),
      boost::json::parse(R"({"username":"jo","uid":"7","extra":{"example.com/scopes":["x","y"]},
                                   "groups":["a","b","system:authenticated"]})"));
}

}  // namespace
}  // namespace nsctl::test
