// Installs the chart on a real apiserver, and works out what a kubelet would give its pods.
#pragma once

#include <boost/json/object.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "support/control_plane.h"

namespace nsctl::test {

inline CommandResult Helm(std::vector<std::string> arguments) {
  const TempDir home;
  arguments.insert(arguments.begin(), FindTool("helm").value());
  return RunCommand(arguments, {.environment = {"HOME=" + home.path().string()}});
}

// `values` is as for --set.
inline void InstallChart(ControlPlane& plane, const std::string& chart, const std::string& ns,
                         const std::string& values) {
  const CommandResult result =
      Helm({"install", "nsctl", chart, "--kubeconfig", plane.Kubeconfig(Account::kAdmin),
            "--namespace", ns, "--create-namespace", "--set", values});
  if (result.exit_code != 0) throw std::runtime_error("helm install: " + result.err);
}

inline std::string AccountToken(AdminClient& admin, const std::string& ns,
                                const std::string& account) {
  const Object request = {"/api/v1/namespaces/" + ns + "/serviceaccounts/" + account + "/token",
                          {{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "TokenRequest"}}};
  return StringAt(admin.Create(request), "/status/token");
}

struct PodInputs {
  std::vector<std::string> arguments;
  std::string token;
  // Where the container has the config file, and its content.
  std::string config_path;
  std::string config;
};

inline PodInputs InputsOf(AdminClient& admin, const std::string& ns,
                          const boost::json::value& pod_spec) {
  const boost::json::value& container = pod_spec.at_pointer("/containers/0");
  if (StringAt(container, "/env/0/valueFrom/fieldRef/fieldPath") != "metadata.namespace") {
    throw std::runtime_error("the container is not told its namespace");
  }
  const std::string variable = "$(" + StringAt(container, "/env/0/name") + ")";
  const std::string config_map =
      "/api/v1/namespaces/" + ns + "/configmaps/" + StringAt(pod_spec, "/volumes/0/configMap/name");
  PodInputs inputs{.token = AccountToken(admin, ns, StringAt(pod_spec, "/serviceAccountName")),
                   .config_path = StringAt(container, "/volumeMounts/0/mountPath") + "/config.yaml",
                   .config = StringAt(admin.Get(config_map), "/data/config.yaml")};
  for (const boost::json::value& argument : container.at("args").as_array()) {
    inputs.arguments.push_back(absl::StrReplaceAll(argument.as_string().c_str(), {{variable, ns}}));
  }
  return inputs;
}

inline PodInputs ControllerInputs(AdminClient& admin, const std::string& ns) {
  return InputsOf(admin, ns,
                  admin.Get("/apis/apps/v1/namespaces/" + ns + "/deployments/nsctl")
                      .at_pointer("/spec/template/spec"));
}

// Returns once the authorizer, which learns of new bindings from a watch, knows the account's.
inline bool WaitForRights(ControlPlane& plane, const std::string& token) {
  ClusterConfig cluster = plane.Config(Account::kAdmin);
  cluster.bearer_token = token;
  AdminClient account(cluster);
  return WaitFor([&] { return account.Send(Method::kGet, "/api/v1/namespaces").ok(); });
}

// Returns once one of the confining policies keeps `account` from deleting `bait`, which is made
// again as often as it goes.
inline bool WaitUntilConfined(AdminClient& admin, AdminClient& account, const Object& bait) {
  return WaitFor([&] {
    admin.Send(Method::kPost, bait.collection, bait.body);
    return account.Send(Method::kDelete, bait.path()).body.find("Policy 'nsctl-confinement") !=
           std::string::npos;
  });
}

}  // namespace nsctl::test
