#include "api/access_review.h"

#include <algorithm>

namespace nsctl::fake {

json::object ReviewAccess(const Cluster& cluster, const ApiRequest& request, json::object review) {
  const json::object* asked = At(review, "spec.resourceAttributes").if_object();
  if ((asked != nullptr) == At(review, "spec.nonResourceAttributes").is_object()) {
    throw Invalid(
        "SelfSubjectAccessReview", "",
        "spec: exactly one of nonResourceAttributes or resourceAttributes must be specified");
  }
  const auto forbids = [&](const Refusal& refusal) {
    const auto covers = [](std::string_view refused, const std::string& wanted) {
      return refused.empty() || refused == wanted;
    };
    // A question about every verb, resource or namespace includes the one that is refused.
    const std::string verb = TextAt(*asked, "verb");
    const std::string plural = TextAt(*asked, "resource");
    const std::string subresource = TextAt(*asked, "subresource");
    const std::string ns = TextAt(*asked, "namespace");
    const std::string resource = ResourceName(TextAt(*asked, "group"), plural) +
                                 (subresource.empty() ? "" : "/" + subresource);
    return refusal.code == 403 && refusal.times.value_or(1) > 0 &&
           (verb == "*" || !refusal.verb || VerbName(*refusal.verb) == verb) &&
           (plural == "*" || covers(refusal.resource, resource)) &&
           (ns.empty() || covers(refusal.ns, ns));
  };
  const bool refused =
      asked != nullptr && std::ranges::any_of(cluster.FaultsFor(request).refusals, forbids);
  review["kind"] = "SelfSubjectAccessReview";
  review["apiVersion"] = "authorization.k8s.io/v1";
  review["status"] = json::object{{"allowed", !refused}};
  return review;
}

}  // namespace nsctl::fake
