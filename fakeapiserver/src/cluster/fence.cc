#include "cluster/fence.h"

#include <fmt/format.h>

namespace nsctl::fake {

void EnforceFence(const Cluster& cluster, const ApiRequest& request, const Type& type,
                  const Object& object) {
  constexpr std::string_view kFenceName = "nsctl-fence";
  if (!request.client || request.client->options.name != "stock" || !type.namespaced ||
      cluster.terminating_since.contains(object.ns)) {
    return;
  }
  for (const char* plural : {"validatingadmissionpolicies", "validatingadmissionpolicybindings"}) {
    const TypePtr part = cluster.FindType(ResourceName("admissionregistration.k8s.io", plural));
    if (!part->collection->Find({}, kFenceName)) return;
  }
  throw Forbidden(type.resource(), object.name,
                  fmt::format("ValidatingAdmissionPolicy '{0}' with binding '{0}' denied request: "
                              "the namespace is not being deleted",
                              kFenceName));
}

}  // namespace nsctl::fake
