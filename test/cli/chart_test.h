// The fixture for the Helm chart's tests.
#pragma once

#include "cli/chart.h"
#include "cli/nsctl_program.h"
#include "support/cluster_test.h"

namespace nsctl::test {

inline constexpr const char* kEveryOption =
    "podMonitor.enabled=true,prometheusRule.enabled=true,networkPolicy.enabled=true,"
    "cleanup.enabled=true,cleanup.selector=ci";

class ChartTest : public testing::Test {
 protected:
  void SetUp() override {
    if (FindTool("helm") && FindTool("kubectl") && FindTool("prometheus"))
      return RequireControlPlane();
    const char* required = std::getenv("NSCTL_REQUIRE_CLUSTER");
    ASSERT_FALSE(required != nullptr && std::string_view(required) == "1")
        << "no helm, kubectl or prometheus";
    std::cerr << "*** NOT TESTED: the chart needs helm, kubectl and prometheus in PATH ***\n";
    GTEST_SKIP();
  }

  // The pod's command, with a kubeconfig in place of the files that a kubelet mounts.
  Words CommandOf(const ControlPlane& plane, const PodInputs& pod, const Words& more) const {
    ClusterConfig cluster = plane.Config(Account::kAdmin);
    cluster.bearer_token = pod.token;
    const std::string config = directory_.Write("config.yaml", pod.config);
    Words words = pod.arguments;
    for (std::string& word : words) word = absl::StrReplaceAll(word, {{pod.config_path, config}});
    words.insert(words.end(),
                 {"--kubeconfig", directory_.Write("kubeconfig", KubeconfigText(cluster))});
    return NsctlCommand(words, more);
  }

  const std::string chart_ = SourcePath("chart");
  TempDir directory_;
};

}  // namespace nsctl::test
