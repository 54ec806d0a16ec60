#include "policy/fence.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <set>

#include "base/abbreviate.h"
#include "nsctl/text.h"

namespace nsctl::policy {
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

// The stock controller writes the errors of its last pass in this condition. The write names the
// UID that the pass read, so it is always about this life of the name.
constexpr std::string_view kRecordsFailure =
    "has(namespaceObject.status.conditions) && namespaceObject.status.conditions.exists(c, "
    "c.type == 'NamespaceDeletionContentFailure' && c.status == 'True' && has(c.message) && {})";

// An apiserver that lags still shows the name's last life, whose deletion is then older than the
// new objects. A late object of this life looks the same, so the record of one such refusal lets
// stock's next pass through. It never lets nsctl's marked deletes through.
constexpr std::string_view kPredatesDeletion =
    "!has(namespaceObject.metadata.deletionTimestamp) || "
    "timestamp(oldObject.metadata.creationTimestamp) < "
    "timestamp(dyn(namespaceObject.metadata.deletionTimestamp)) + duration('3s') || "
    "(!has(request.options.preconditions) && {})";
// It has spaces, so no name of a namespace or a type can contain it.
constexpr std::string_view kAgeRefusal = "the object is younger than the namespace";

// Stock takes a refused delete of pods for "no pods left", and its pass over a name's last life can
// run on into the next. So what may confine a pod waits for the record of a pass that failed, and
// not on pods. Any failure will do, or a stuck namespace's condition would change for ever.
constexpr std::string_view kCannotExposeAPod =
    "request.resource.group in ['{}'] || "
    "(request.resource.group == 'networking.k8s.io' && request.resource.resource == 'ingresses') "
    "|| has(oldObject.metadata.deletionTimestamp) || ({})";
// How the apiserver, nsctl and stock each name pods in an error.
constexpr const char* kSparesPods =
    "![' pods \"', ' pods: ', ' /v1, Resource=pods'].exists(words, c.message.contains(words))";
// Kubernetes' own groups in which nothing confines a pod that exists already.
constexpr std::array<std::string_view, 11> kHarmlessGroups = {"",
                                                              "apps",
                                                              "autoscaling",
                                                              "batch",
                                                              "coordination.k8s.io",
                                                              "discovery.k8s.io",
                                                              "events.k8s.io",
                                                              "policy",
                                                              "rbac.authorization.k8s.io",
                                                              "resource.k8s.io",
                                                              "storage.k8s.io"};

constexpr std::string_view kAdmissionApi = "admissionregistration.k8s.io/v1";

FencePart PartOfKind(std::string_view kind, std::string_view resource, kube::Json spec) {
  return {fmt::format("/apis/{}/{}", kAdmissionApi, resource),
          boost::json::object{{"apiVersion", kAdmissionApi},
                              {"kind", kind},
                              {"metadata", boost::json::object{{"name", kFenceName}}},
                              {"spec", std::move(spec)}}};
}

kube::Json Validation(std::string_view expression, std::string_view message) {
  return {{"expression", expression}, {"message", message}, {"reason", "Forbidden"}};
}

// The path, below these two, of the first field in which they differ.
std::optional<std::string> FirstDifference(const kube::Json* found, const kube::Json* expected) {
  if (found == nullptr || expected == nullptr || found->kind() != expected->kind()) return "";
  if (found->is_object()) {
    std::set<std::string_view> keys;
    for (const kube::Json* side : {found, expected}) {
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
  kube::Json policy = kube::ParseJson(kFencePolicySpec);
  const std::string named = stock_user.empty() ? "" : ", '" + stock_user + "'";
  policy.as_object()["matchConditions"] = {
      {{"name", "namespace-sweep"}, {"expression", fmt::format(kIsSweep, kStockAccount, named)}},
      {{"name", "no-uid-precondition"}, {"expression", kLacksUid}}};
  const std::string records_age =
      fmt::format(kRecordsFailure, fmt::format("c.message.contains('{}')", kAgeRefusal));
  const std::string records_pods_gone = fmt::format(kRecordsFailure, kSparesPods);
  policy.as_object()["validations"] = {
      Validation(kIsTerminating, "a sweep may delete only in a namespace that is being deleted"),
      Validation(fmt::format(kPredatesDeletion, records_age),
                 fmt::format("{}'s deletion", kAgeRefusal)),
      Validation(
          fmt::format(kCannotExposeAPod, fmt::join(kHarmlessGroups, "', '"), records_pods_gone),
          "it may confine a pod, so it goes in the pass after the last pod has gone")};
  return {
      PartOfKind("ValidatingAdmissionPolicy", "validatingadmissionpolicies", std::move(policy)),
      PartOfKind("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings",
                 {{"policyName", kFenceName}, {"validationActions", boost::json::array{"Deny"}}})};
}

kube::Json RetiringActions() { return boost::json::array{"Deny", "Audit"}; }

std::string FlawIn(const kube::Json& installed, const FencePart& expected) {
  const std::string subject =
      fmt::format("the {} {}", kube::TextAt(expected.object, "/kind"), kFenceName);
  if (kube::IsTerminating(installed)) return subject + " is being deleted";
  const kube::Json* actions = kube::Find(installed, "/spec/validationActions");
  if (actions != nullptr && *actions == RetiringActions()) return "the fence is being removed";
  const auto field =
      FirstDifference(kube::Find(installed, "/spec"), kube::Find(expected.object, "/spec"));
  if (!field) return {};
  return fmt::format(
      "{} differs from `nsctl fence` in spec{}, as an edited one or another release's does",
      subject, text::Printable(text::Abbreviate(*field, 200)));
}

bool IsRefusalByFence(const absl::Status& status) {
  return absl::IsPermissionDenied(status) &&
         status.message().find(fmt::format("ValidatingAdmissionPolicy '{}'", kFenceName)) !=
             std::string_view::npos;
}

bool IsRefusalByAnyPolicy(const absl::Status& status) {
  return status.message().find(" is forbidden: ValidatingAdmissionPolicy '") !=
         std::string_view::npos;
}

bool MayConfinePods(const kube::ResourceType& type) {
  return std::ranges::count(kHarmlessGroups, type.group) == 0 &&
         type.Name() != "ingresses.networking.k8s.io";
}

std::string_view RecordedFailure(const kube::NamespaceState& state) {
  const auto failure = std::ranges::find(state.conditions, "NamespaceDeletionContentFailure",
                                         &kube::NamespaceCondition::type);
  if (failure == state.conditions.end() || failure->status != "True") return {};
  return failure->message;
}

bool OpensFence(const kube::NamespaceState& state) {
  return RecordedFailure(state).find(kAgeRefusal) != std::string_view::npos;
}

}  // namespace nsctl::policy
