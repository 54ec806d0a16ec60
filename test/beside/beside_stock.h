// The fixture for nsctl with default flags beside the real kube-controller-manager.
#pragma once

#include <cstdlib>
#include <memory>
#include <optional>
#include <string>

#include "cli/nsctl_program.h"
#include "support/cluster_test.h"

namespace nsctl::test {

// Each case has a control plane of its own, so that no pass of an earlier case runs into it.
class BesideStock : public testing::Test {
 protected:
  void SetUp() override {
    RequireControlPlane();
    if (IsSkipped() || HasFailure()) return;
    if (!FindTool("kube-controller-manager")) GTEST_SKIP() << "no kube-controller-manager";
    plane_ = std::make_unique<ControlPlane>(ControlPlaneOptions{.audit = true});
    // An account of its own tells nsctl's requests from stock's, and the fence does not cover it.
    admin().Create(ClusterRoleBinding("nsctl", "cluster-admin", "User", "visitor"));
  }

  ControlPlane& plane() { return *plane_; }
  AdminClient& admin() { return plane_->admin(); }

  // NSCTL_BESIDE_PROGRAM puts another build to these tests.
  std::unique_ptr<Process> StartNsctl(Words arguments, const ClusterConfig& cluster) {
    const char* other = std::getenv("NSCTL_BESIDE_PROGRAM");
    arguments.insert(arguments.begin(), other != nullptr ? other : NSCTL_PROGRAM);
    arguments.push_back("--kubeconfig=" +
                        directory_.Write("kubeconfig", KubeconfigText(cluster)).string());
    return std::make_unique<Process>(arguments);
  }

  // Returns once it watches namespaces.
  std::unique_ptr<Process> StartRun(const ClusterConfig& cluster, Words flags = {}) {
    flags.insert(flags.begin(), {"run", "--log-level=debug"});
    auto nsctl = StartNsctl(flags, cluster);
    EXPECT_TRUE(WaitFor([&] { return !nsctl->Running() || Sent("watch") > 0; }));
    EXPECT_TRUE(nsctl->Running()) << nsctl->Stderr();
    return nsctl;
  }

  // nsctl's requests so far.
  int Sent(std::string_view verb, std::string_view subresource = "") {
    int count = 0;
    for (const boost::json::value& event : plane().AuditEvents()) {
      if (StringAt(event, "/user/username") == "visitor" && StringAt(event, "/verb") == verb &&
          StringAt(event, "/objectRef/subresource") == subresource) {
        ++count;
      }
    }
    return count;
  }

 private:
  TempDir directory_;
  std::unique_ptr<ControlPlane> plane_;
};

}  // namespace nsctl::test
