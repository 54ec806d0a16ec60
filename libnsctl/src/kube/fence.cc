#include "kube/fence.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "base/abbreviate.h"
#include "nsctl/text.h"

namespace nsctl::kube {
namespace {

// Installed fences are compared with these specs, so changing one makes them all untrusted.
// They spell out the server's defaults for the same reason.
//
// The server looks the namespace up before it evaluates matchConditions, and answers 404 to
// everyone if there is none, which would make orphans undeletable. A selector that matches every
// namespace turns that into a failure to match, which failurePolicy Ignore lets pass. It also lets
// pass whatever makes an expression fail, so each optional field is tested for before it is read.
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
  }
})json";

// Only a deletecollection has no name. A manager without an account for each controller sends
// its other controllers' single deletes as the same user. Empty preconditions are nsctl's mark.
constexpr std::string_view kIsSweep =
    "request.userInfo.username == '{}' || (!has(request.name) && "
    "(request.userInfo.username in ['system:kube-controller-manager'{}] || "
    "(has(request.options.preconditions) && size(request.options.preconditions) == 0)))";

constexpr const char* kLacksUid =
    "!has(request.options.preconditions) || !has(request.options.preconditions.uid)";

constexpr const char* kIsTerminating = "has(namespaceObject.metadata.deletionTimestamp)";

// An apiserver that lags still shows the name's last life, whose deletion is then older than the
// new objects. A late object of this life looks the same, so the stock controller's record of one
// refusal lets its next pass through.
constexpr const char* kPredatesDeletion =
    "!has(namespaceObject.metadata.deletionTimestamp) || "
    "timestamp(oldObject.metadata.creationTimestamp) < "
    "timestamp(dyn(namespaceObject.metadata.deletionTimestamp)) + duration('3s') || "
    "(has(namespaceObject.status.conditions) && namespaceObject.status.conditions.exists(c, "
    "c.type == 'NamespaceDeletionContentFailure' && has(c.message) && "
    "c.message.contains('nsctl-fence')))";

constexpr std::string_view kAdmissionApi = "admissionregistration.k8s.io/v1";

FencePart PartOfKind(std::string_view kind, std::string_view resource, Json spec) {
  return {fmt::format("/apis/{}/{}", kAdmissionApi, resource),
          boost::json::object{{"apiVersion", kAdmissionApi},
                              {"kind", kind},
                              {"metadata", boost::json::object{{"name", kFenceName}}},
                              {"spec", std::move(spec)}}};
}

Json Validation(const char* expression, const char* message) {
  return {{"expression", expression}, {"message", message}, {"reason", "Forbidden"}};
}

// The path, below these two, of the first field in which they differ.
std::optional<std::string> FirstDifference(const Json* found, const Json* expected) {
  if (found == nullptr || expected == nullptr || found->kind() != expected->kind()) return "";
  if (found->is_object()) {
    std::set<std::string_view> keys;
    for (const Json* side : {found, expected}) {
      for (const auto& field : side->get_object()) keys.insert(field.key());
    }
    for (const std::string_view key : keys) {
      if (const auto rest = FirstDifference(found->get_object().if_contains(key),
                                            expected->get_object().if_contains(key))) {
        return fmt::format(".{}{}", key, *rest);
      }
    }
  } else if (found->is_array()) {
    const boost::json::array& left = found->get_array();
    const boost::json::array& right = expected->get_array();
    for (std::size_t index = 0; index < std::max(left.size(), right.size()); ++index) {
      if (const auto rest = FirstDifference(left.if_contains(index), right.if_contains(index))) {
        return fmt::format("[{}]{}", index, *rest);
      }
    }
  }
  return *found == *expected ? std::nullopt : std::optional<std::string>("");
}

}  // namespace

std::array<FencePart, 2> FenceParts(const std::string& stock_user) {
  Json policy = ParseJson(kFencePolicySpec);
  const std::string named = stock_user.empty() ? "" : ", '" + stock_user + "'";
  policy.as_object()["matchConditions"] = {
      {{"name", "namespace-sweep"}, {"expression", fmt::format(kIsSweep, kStockAccount, named)}},
      {{"name", "no-uid-precondition"}, {"expression", kLacksUid}}};
  policy.as_object()["validations"] = {
      Validation(kIsTerminating, "a sweep may delete only in a namespace that is being deleted"),
      Validation(kPredatesDeletion, "the object is younger than the namespace's deletion")};
  return {
      PartOfKind("ValidatingAdmissionPolicy", "validatingadmissionpolicies", std::move(policy)),
      PartOfKind("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings",
                 {{"policyName", kFenceName}, {"validationActions", boost::json::array{"Deny"}}})};
}

std::string FlawIn(const Json& installed, const FencePart& expected) {
  const std::string subject =
      fmt::format("the {} {}", TextAt(expected.object, "/kind"), kFenceName);
  if (IsTerminating(installed)) return subject + " is being deleted";
  if (TextAt(installed, "/spec/matchConditions/0/name") == "stock-namespace-controller") {
    return subject + " is an earlier release's, which a lagging apiserver gets past";
  }
  const auto field = FirstDifference(Find(installed, "/spec"), Find(expected.object, "/spec"));
  if (!field) return {};
  return fmt::format("{} differs from `nsctl fence` in spec{}", subject,
                     text::Printable(text::Abbreviate(*field, 200)));
}

bool IsRefusalByFence(const absl::Status& status) {
  return absl::IsPermissionDenied(status) &&
         status.message().find(fmt::format("ValidatingAdmissionPolicy '{}'", kFenceName)) !=
             std::string_view::npos;
}

bool OpensFence(std::string_view namespace_json) {
  if (namespace_json.find(kFenceName) == std::string_view::npos) return false;
  const Json ns = ParseJson(namespace_json);
  return std::ranges::any_of(ItemsAt(ns, "/status/conditions"), [](const Json& condition) {
    return TextAt(condition, "/type") == "NamespaceDeletionContentFailure" &&
           TextAt(condition, "/message").find(kFenceName) != std::string::npos;
  });
}

}  // namespace nsctl::kube
