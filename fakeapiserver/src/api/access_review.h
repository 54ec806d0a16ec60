// SelfSubjectAccessReviews. There is no RBAC: all is allowed that no Refusal answers with 403.
#pragma once

#include "api/api_request.h"
#include "cluster/cluster.h"

namespace nsctl::fake {

inline constexpr std::string_view kAccessReviews = "selfsubjectaccessreviews.authorization.k8s.io";

// The review with its status. Throws ApiError if it asks no one question.
json::object ReviewAccess(const Cluster& cluster, const ApiRequest& request, json::object review);

}  // namespace nsctl::fake
