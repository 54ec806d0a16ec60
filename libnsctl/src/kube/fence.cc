#include "kube/fence.h"

#include <fmt/format.h>

#include <string_view>
#include <utility>

#include "base/status.h"
#include "kube/api_client.h"
#include "kube/json_fields.h"

namespace nsctl::kube {
namespace {

// Installed fences are compared with these specs, so changing one makes them all untrusted.
// They spell out the server's defaults for the same reason.
//
// The server looks the namespace up before it evaluates matchConditions, and answers 404 to
// everyone if there is none, which would make orphans undeletable. A selector that matches every
// namespace turns that into a failure to match, which failurePolicy Ignore lets pass.
//
// Without per-controller accounts all controllers are one user. Only the namespace controller
// deletes collections, and only those requests have no name.
constexpr std::string_view kFencePolicySpec = R"json({
  "failurePolicy": "Ignore",
  "matchConstraints": {
    "matchPolicy": "Equivalent",
    "namespaceSelector": {
      "matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "Exists"}]
    },
    "objectSelector": {},
    "resourceRules": [{
      "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"],
      "operations": ["DELETE"], "scope": "Namespaced"
    }]
  },
  "matchConditions": [{
    "name": "stock-namespace-controller",
    "expression": "request.userInfo.username == 'system:serviceaccount:kube-system:namespace-controller' || (request.userInfo.username == 'system:kube-controller-manager' && !has(request.name))"
  }, {
    "name": "no-uid-precondition",
    "expression": "!has(request.options.preconditions) || !has(request.options.preconditions.uid)"
  }],
  "validations": [{
    "expression": "has(namespaceObject.metadata.deletionTimestamp)",
    "message": "the namespace controller may delete only in a namespace that is being deleted",
    "reason": "Forbidden"
  }]
})json";

constexpr std::string_view kAdmissionApi = "admissionregistration.k8s.io/v1";

Json FenceObject(std::string_view kind, Json spec) {
  return boost::json::object{{"apiVersion", kAdmissionApi},
                             {"kind", kind},
                             {"metadata", boost::json::object{{"name", kFenceName}}},
                             {"spec", std::move(spec)}};
}

class FenceRead {
 public:
  FenceRead(ApiClient& client, std::function<void(absl::StatusOr<bool>)> done)
      : client_(client), done_(std::move(done)) {}

  void Start() {
    policy_read_ = Expect("validatingadmissionpolicies", expected_.policy, [this] {
      binding_read_ =
          Expect("validatingadmissionpolicybindings", expected_.binding, [this] { done_(true); });
    });
  }

 private:
  // Calls `as_expected`, or else ends the read.
  Handle Expect(std::string_view resource, const Json& expected,
                std::function<void()> as_expected) {
    const std::string path = fmt::format("/apis/{}/{}/{}", kAdmissionApi, resource, kFenceName);
    return client_.Send(
        {.request = {.target = path}, .priority = {Lane::kAhead}},
        [this, &expected, as_expected = std::move(as_expected)](const Reply& reply) {
          if (absl::IsNotFound(reply.status) || absl::IsPermissionDenied(reply.status)) {
            return done_(false);
          }
          if (!reply.status.ok()) {
            return done_(text::Cannot("read the fence", reply.status));
          }
          const Json found = ParseJson(reply.body);
          const Json* spec = Find(found, "/spec");
          if (spec == nullptr || *spec != expected.at("spec") || IsTerminating(found)) {
            return done_(false);
          }
          as_expected();
        });
  }

  ApiClient& client_;
  Done<absl::StatusOr<bool>> done_;
  const Fence expected_ = FenceObjects();
  Handle policy_read_;
  Handle binding_read_;
};

}  // namespace

Fence FenceObjects() {
  return {.policy = FenceObject("ValidatingAdmissionPolicy", ParseJson(kFencePolicySpec)),
          .binding = FenceObject(
              "ValidatingAdmissionPolicyBinding",
              {{"policyName", kFenceName}, {"validationActions", boost::json::array{"Deny"}}})};
}

Handle ReadFence(ApiClient& client, std::function<void(absl::StatusOr<bool>)> done) {
  return Launch<FenceRead>(client, std::move(done));
}

}  // namespace nsctl::kube
