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

  static CommandResult Shell(const std::string& script) {
    return Paste("set -o pipefail; export KUBECONFIG=" +
                 plane().Kubeconfig(Account::kAdmin).string() + "; " + script);
  }

  static inline std::unique_ptr<Process> manager;
};

}  // namespace nsctl::test
