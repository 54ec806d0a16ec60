#include "engine/steps/step_calls.h"

#include <boost/json/serialize.hpp>

#include "kube/json_fields.h"
#include "kube/resource.h"
#include "nsctl/text.h"
#include "policy/namespace_edit.h"

namespace nsctl::controller {

kube::Call SetFinalizersCall(const NamespaceRef& ns, const std::string& resource_version,
                             const std::vector<std::string>& finalizers) {
  boost::json::object metadata{{"uid", ns.uid}, {"resourceVersion", resource_version}};
  metadata["finalizers"] = boost::json::array(finalizers.begin(), finalizers.end());
  kube::Call call{.request = {.method = Method::kPatch,
                              .target = kube::NamespacePath(ns.name),
                              .content_type = kube::kMergePatch,
                              .body = serialize(boost::json::object{{"metadata", metadata}})},
                  .verb = "patch"};
  kube::AddQuery(call.request.target, "fieldManager", kube::kFieldManager);
  return call;
}

std::optional<kube::Call> RecordFailureCall(const NamespaceRef& ns, std::string_view json,
                                            const std::string& finalizer, const std::string& error,
                                            WallTime now) {
  kube::Json object = kube::ParseJson(json);
  if (kube::TextAt(object, "/metadata/uid") != ns.uid || !kube::IsTerminating(object)) {
    return std::nullopt;
  }
  const std::string type = policy::StepFailureCondition(finalizer);
  policy::PutCondition(object.get_object(), {type, "True", "CleanUpStepFailed", error},
                       text::FormatTimestamp(now));
  kube::Call call{.request = {.method = Method::kPut,
                              .target = kube::NamespacePath(ns.name) + "/status",
                              .body = serialize(object)},
                  .verb = "update"};
  kube::AddQuery(call.request.target, "fieldManager", kube::kFieldManager);
  return call;
}

}  // namespace nsctl::controller
