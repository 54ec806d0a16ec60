// What nsctl's ValidatingAdmissionPolicy does, without reading its expressions.
#pragma once

#include "cluster/registry.h"

namespace nsctl::fake {

bool MayConfinePods(const Type& type);

// Whether the policy and its binding exist, and match this delete. The client named "stock" stands
// for the stock controller's account, as does whoever impersonates.
bool FenceApplies(const Cluster& cluster, const ApiRequest& request, const Type& type,
                  const DeleteOptions& options);

// Throws ApiError if they refuse it.
void EnforceFence(const Cluster& cluster, const ApiRequest& request, const Type& type,
                  const Object& object, const DeleteOptions& options);

}  // namespace nsctl::fake
