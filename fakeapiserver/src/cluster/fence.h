// What nsctl's ValidatingAdmissionPolicy does, without reading its expressions.
#pragma once

#include "api/api_request.h"
#include "cluster/cluster.h"

namespace nsctl::fake {

// While the policy and its binding exist, throws ApiError if the client named
// "stock" would delete `object` outside a terminating namespace.
void EnforceFence(const Cluster& cluster, const ApiRequest& request, const Type& type,
                  const Object& object);

}  // namespace nsctl::fake
