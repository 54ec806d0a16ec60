#include "controller/write/delete_calls.h"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

namespace nsctl::controller {
namespace {

kube::Call WriteCall(Method method, std::string_view verb, std::string target,
                     const boost::json::object& body) {
  return {.request = {.method = method, .target = std::move(target), .body = serialize(body)},
          .verb = verb,
          .on_data = [](std::string_view) { return absl::OkStatus(); }};
}

boost::json::object DeleteOptions(const kube::ResourceType& type, bool test_cluster) {
  boost::json::object options{
      {"kind", "DeleteOptions"}, {"apiVersion", "v1"}, {"propagationPolicy", "Background"}};
  if (test_cluster && type.IsPods()) options["gracePeriodSeconds"] = 0;
  return options;
}

}  // namespace

kube::Call DeleteCollectionCall(const kube::ResourceType& type, const std::string& ns,
                                bool test_cluster) {
  NSCTL_INVARIANT(!ns.empty());
  kube::Call call = WriteCall(Method::kDelete, "deletecollection", type.CollectionPath(ns),
                              DeleteOptions(type, test_cluster));
  call.request.accept = kube::kAcceptMetadataList;
  return call;
}

kube::Call DeleteObjectCall(const kube::ResourceType& type, const std::string& ns,
                            const policy::ObjectId& object, bool test_cluster) {
  NSCTL_INVARIANT(!ns.empty() && !object.name.empty());
  boost::json::object options = DeleteOptions(type, test_cluster);
  if (!object.uid.empty()) options["preconditions"] = boost::json::object{{"uid", object.uid}};
  return WriteCall(Method::kDelete, "delete", type.ObjectPath(ns, object.name), options);
}

kube::Call ReleaseObjectCall(const kube::ResourceType& type, const std::string& ns,
                             const kube::ObjectMeta& object) {
  boost::json::array kept;
  for (const std::string& name : object.finalizers) {
    if (!policy::IsBuiltInFinalizer(name)) kept.emplace_back(name);
  }
  boost::json::object metadata{{"uid", object.uid}, {"resourceVersion", object.resource_version}};
  metadata["finalizers"] = std::move(kept);
  kube::Call call = WriteCall(Method::kPatch, "patch", type.ObjectPath(ns, object.name),
                              {{"metadata", metadata}});
  call.request.content_type = kube::kMergePatch;
  return call;
}

}  // namespace nsctl::controller
