// What one check of the control plane showed of the fence, and of the stock controller.
#pragma once

#include <array>
#include <string>

namespace nsctl::policy {

struct ControlPlaneFacts {
  // The policy and its binding are as they should be.
  bool fence_installed = false;
  // Empty if, besides, the probe was refused in the policy's name.
  std::string fence_flaw = "the fence has not been read";
  // The resourceVersions of the lists that read the policy and the binding, for watches to start
  // from.
  std::array<std::string, 2> fence_versions;

  // The service account kube-system/namespace-controller exists.
  bool stock_account = false;
  // Why a stock controller may run, going by accounts and Leases. Empty if they show none.
  std::string sign_of_stock = "the stock controller's account has not been read";

  // A request failed in a way that may pass.
  bool troubled = false;
};

}  // namespace nsctl::policy
