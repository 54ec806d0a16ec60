// The fence: an admission policy that keeps the stock controller's deletes out of a name's next
// owner. With it, a Controller beside the stock one may finalize namespaces itself. It needs
// Kubernetes 1.30, and nothing installs it unasked.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "nsctl/config.h"
#include "nsctl/connection.h"

namespace nsctl {

// The policy and its binding, as the JSON of a List. `config` must have passed Validate.
std::string FenceManifest(const FenceConfig& config = {});

struct AppliedFence {
  // Empty if a Controller with the same config relies on it. Otherwise, why it does not.
  std::string why_not_trusted;
};

// Both are made on the terms given in inspection.h.

// Installs or replaces the fence, and ends once the apiserver has shown that it enforces it.
// FailedPrecondition if the server has no such policies, or still does not after half a minute.
Handle ApplyFence(Connection connection, const ControllerConfig& config,
                  std::function<void(absl::StatusOr<AppliedFence>)> done);

struct FenceRemoval {
  // For the stock controller's passes over names that nsctl has freed. Nothing shows when they have
  // ended. One takes under a second in a small cluster, and minutes among slow webhooks.
  Duration wait = std::chrono::minutes(5);
  // Optional. Called about once a second with what is left of that.
  std::function<void(Duration left)> on_waiting;
};

// First makes every nsctl stop trusting the fence, then waits, and then deletes it. It refuses as
// before until then, so dropping the Handle is safe, and ApplyFence undoes the first step. Ends
// with whether there was a fence, or with Aborted if someone changed it during the wait.
Handle RemoveFence(Connection connection, const ControllerConfig& config,
                   const FenceRemoval& removal, std::function<void(absl::StatusOr<bool>)> done);
inline Handle RemoveFence(Connection connection, const ControllerConfig& config,
                          std::function<void(absl::StatusOr<bool>)> done) {
  return RemoveFence(std::move(connection), config, FenceRemoval(), std::move(done));
}

}  // namespace nsctl
