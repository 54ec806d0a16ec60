// kubectl's flags that override who the kubeconfig logs in as.
#pragma once

#include <CLI/App.hpp>
#include <string>

#include "nsctl/cluster.h"

namespace nsctl::cli {

class LoginFlags {
 public:
  // `app` must not be parsed after this has moved or gone.
  void AddTo(CLI::App& app);
  void Override(ClusterConfig& cluster) const;

 private:
  std::string token_;
  Impersonation as_;
};

}  // namespace nsctl::cli
