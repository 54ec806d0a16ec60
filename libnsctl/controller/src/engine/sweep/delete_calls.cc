#include "engine/sweep/delete_calls.h"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "kube/delete_options.h"

namespace nsctl::controller {
namespace {

kube::Call IgnoringBody(kube::Call call) {
  call.on_data = [](std::string_view) { return absl::OkStatus(); };
  return call;
}

}  // namespace

kube::Call DeleteCollectionCall(const kube::ResourceType& type, const std::string& ns,
                                policy::Haste haste, bool marked) {
  NSCTL_INVARIANT(!ns.empty());
  kube::Call call = kube::DeleteCall(
      type.CollectionPath(ns), {.grace_period = type.IsPods() ? GracePeriodOf(haste) : std::nullopt,
                                .empty_preconditions = marked});
  call.verb = "deletecollection";
  call.counts_items = true;
  call.request.accept = kube::kAcceptMetadataList;
  return call;
}

kube::Call DeleteObjectCall(const kube::ResourceType& type, const std::string& ns,
                            const policy::ObjectId& object, policy::Haste haste) {
  NSCTL_INVARIANT(!ns.empty() && !object.name.empty());
  return IgnoringBody(kube::DeleteCall(
      type.ObjectPath(ns, object.name),
      {.uid = object.uid, .grace_period = type.IsPods() ? GracePeriodOf(haste) : std::nullopt}));
}

kube::Call ReleaseObjectCall(const kube::ResourceType& type, const std::string& ns,
                             const kube::ObjectMeta& object) {
  boost::json::array kept;
  for (const std::string& name : object.finalizers) {
    if (!policy::IsBuiltInFinalizer(name)) kept.emplace_back(name);
  }
  boost::json::object metadata{{"uid", object.uid}, {"resourceVersion", object.resource_version}};
  metadata["finalizers"] = std::move(kept);
  return IgnoringBody({.request = {.method = Method::kPatch,
                                   .target = type.ObjectPath(ns, object.name),
                                   .content_type = kube::kMergePatch,
                                   .body = serialize(boost::json::object{{"metadata", metadata}})},
                       .verb = "patch"});
}

}  // namespace nsctl::controller
