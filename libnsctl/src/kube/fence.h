// The admission policy that keeps the stock controller's deletes out of live namespaces.
#pragma once

#include <boost/json/value.hpp>
#include <functional>

#include "absl/status/statusor.h"
#include "nsctl/connection.h"

namespace nsctl::kube {

class ApiClient;

// The name of both objects.
inline constexpr const char* kFenceName = "nsctl-fence";

struct Fence {
  boost::json::value policy;
  boost::json::value binding;
};

// The ValidatingAdmissionPolicy and its binding, ready to be applied.
Fence FenceObjects();

// True if both objects exist, are not being deleted, and say exactly what FenceObjects says.
// False if either is absent, altered or forbidden, or the API is not served. An error is
// trouble worth retrying. One request, and a second only if the policy is right.
Handle ReadFence(ApiClient& client, std::function<void(absl::StatusOr<bool>)> done);

}  // namespace nsctl::kube
