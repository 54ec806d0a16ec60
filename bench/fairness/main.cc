// Measures what a burst costs a client in kube-system, with nsctl's account there or in a namespace
// of its own. It starts a control plane for each run.
#include <fmt/format.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <iostream>

#include "support/control_plane.h"

namespace nsctl::test {
namespace {

constexpr int kNamespaces = 300;

ClusterConfig AccountIn(ControlPlane& plane, const std::string& ns, const std::string& name) {
  const Object account = MakeObject("v1", "ServiceAccount", "serviceaccounts", ns, name);
  plane.admin().Create(account);
  // With the right to impersonate, nsctl would write as the stock controller.
  plane.admin().Create(
      MakeObject("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", "", name)
          .With("/rules", boost::json::parse(R"([{"apiGroups": ["*"], "resources": ["*"],
                               "verbs": ["get", "list", "watch", "update", "delete", "deletecollection"]}])")));
  plane.admin().Create(
      ClusterRoleBinding(name, name, "ServiceAccount", name).With("/subjects/0/namespace", ns));
  const Object request{account.path() + "/token",
                       {{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "TokenRequest"}}};
  ClusterConfig cluster = plane.Config(Account::kAdmin);
  cluster.bearer_token = StringAt(plane.admin().Create(request), "/status/token");
  return cluster;
}

void Measure(const std::string& program, const std::string& home,
             const std::vector<std::string>& apiserver_flags) {
  ControlPlane plane({.relay_to_etcd = true, .apiserver_flags = apiserver_flags});
  if (home != "kube-system") plane.admin().Create(Namespace(home));
  const TempDir directory;
  const auto kubeconfig =
      directory.Write("kubeconfig", KubeconfigText(AccountIn(plane, home, "nsctl")));
  AdminClient client(AccountIn(plane, "kube-system", "neighbour"));
  const Object read = ConfigMap("kube-system", "settings");
  plane.admin().Create(read);
  const std::vector<std::string> names = NumberedNames("burst", kNamespaces);
  plane.admin().CreateE2eNamespaces(names);
  plane.admin().DeleteNamespaces(names);
  plane.etcd_relay()->SetReplyDelay(std::chrono::milliseconds(5));

  const auto now = std::chrono::steady_clock::now;
  const TimePoint start = now();
  const Process nsctl({program, "run", "--hold=0", "--guard-reused-names=false",
                       "--kubeconfig=" + kubeconfig.string()});
  std::vector<std::chrono::duration<double, std::milli>> waits;
  const bool ended = WaitFor([&] {
    const TimePoint asked = now();
    client.Get(read.path());
    waits.emplace_back(now() - asked);
    return waits.size() % 10 == 0 && plane.admin().RemainingNamespaces(names).empty();
  });
  std::ranges::sort(waits);
  fmt::print(
      "nsctl in {:<12} {} {:.1f} s; of {} reads, the median took {:.0f} ms and the slowest {:.0f} "
      "ms\n",
      home, ended ? "took" : "was not done in",
      std::chrono::duration<double>(now() - start).count(), waits.size(),
      waits[waits.size() / 2].count(), waits.back().count());
}

}  // namespace
}  // namespace nsctl::test

// Its arguments go to the apiserver.
int main(int argc, char** argv) {
  try {
    for (const char* home : {"kube-system", "nsctl-system"}) {
      nsctl::test::Measure(std::filesystem::absolute(argv[0]).replace_filename("nsctl"), home,
                           {argv + 1, argv + argc});
    }
  } catch (const std::exception& error) {
    std::cerr << "nsctl_fairness: " << error.what() << "\n";
    return 1;
  }
}
