// The ExecCredential protocol of client.authentication.k8s.io.
#pragma once

#include <stop_token>

#include "absl/status/statusor.h"
#include "net/auth/credential.h"
#include "nsctl/cluster.h"

namespace nsctl::auth {

absl::Status ValidateExecPlugin(const ExecPlugin& plugin);

// Runs `cluster.exec`, and blocks. Errors never quote what it printed.
absl::StatusOr<Credential> RunExecPlugin(const ClusterConfig& cluster, const std::stop_token& stop);

}  // namespace nsctl::auth
