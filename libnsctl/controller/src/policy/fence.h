// The admission policy that keeps deletes by name out of a new namespace that reuses the name
// (safety rule 8).
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "kube/json_fields.h"
#include "kube/namespace_state.h"
#include "kube/resource.h"

namespace nsctl::policy {

// The name of both objects.
inline constexpr const char* kFenceName = "nsctl-fence";
inline constexpr const char* kFenceSelector = "metadata.name=nsctl-fence";

inline constexpr const char* kFenceNotServed =
    "the server has no admission policies, which came with Kubernetes 1.30";

inline constexpr const char* kStockAccount =
    "system:serviceaccount:kube-system:namespace-controller";
inline constexpr const char* kManagerUser = "system:kube-controller-manager";

struct FencePart {
  // The path that it is created at.
  std::string collection;
  kube::Json object;
};

// The ValidatingAdmissionPolicy and then its binding. `stock_user` is as in FenceConfig.
std::array<FencePart, 2> FenceParts(const std::string& stock_user = {});

// The binding's validationActions while the fence is being removed. It refuses as before, but no
// release of nsctl trusts a fence that differs from its own.
kube::Json RetiringActions();

// Why an installed object is not `expected`, naming the field. Empty if it is.
std::string FlawIn(const kube::Json& installed, const FencePart& expected);

bool IsRefusalByFence(const absl::Status& status);
bool IsRefusalByAnyPolicy(const absl::Status& status);

// Network policies, and every type that Kubernetes does not define. The fence refuses
// deletecollections of these until the pods have gone, so nsctl deletes them by UID.
bool MayConfinePods(const kube::ResourceType& type);

// The errors of the last pass over it, by any controller; empty if it had none.
std::string_view RecordedFailure(const kube::NamespaceState& state);

// Whether the namespace's conditions record that the fence refused an object for its age.
// That opens it there to objects of any age, so it no longer covers an apiserver that lags.
bool OpensFence(const kube::NamespaceState& state);

}  // namespace nsctl::policy
