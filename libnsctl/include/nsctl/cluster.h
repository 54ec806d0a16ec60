// Where a cluster is and how to authenticate to it.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace nsctl {

struct ClusterConfig {
  // "https://host:port", optionally with a path prefix.
  std::string server;

  // PEM certificates to trust. Empty means the system's trust store.
  std::string certificate_authority_pem;

  std::string bearer_token;

  // A PEM client certificate and its key: both or neither.
  std::string client_certificate_pem;
  std::string client_key_pem;

  // Most connections open at once, not counting watches. Further requests wait.
  int max_connections = 256;
};

struct KubeconfigOptions {
  // The file to read, alone. Empty means what kubectl does: the files in
  // KUBECONFIG, else ~/.kube/config, else the pod's service account.
  std::filesystem::path path;

  // The context to use. Empty means current-context.
  std::string context;
};

// Errors name the file and the cause in one line, and never hold a credential.
absl::StatusOr<ClusterConfig> LoadKubeconfig(const KubeconfigOptions& options = {});

}  // namespace nsctl
