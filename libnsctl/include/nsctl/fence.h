// The fence: an admission policy that keeps the stock controller's deletes out of a name's next
// owner. With it, a Controller beside the stock one may finalize namespaces itself. It needs
// Kubernetes 1.30, and nothing installs it unasked.
#pragma once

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

// Ends with whether there was one. A stock pass that is under way loses its guard with it, so
// remove the fence only while no namespace is being deleted.
Handle RemoveFence(Connection connection, const ControllerConfig& config,
                   std::function<void(absl::StatusOr<bool>)> done);

}  // namespace nsctl
