// Builders for the Kubernetes objects that tests and benchmarks create.
#pragma once

#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace nsctl::test {

struct Object {
  // Where to POST it: "/api/v1/namespaces/shop/pods".
  std::string collection;
  boost::json::object body;

  std::string name() const;
  std::string path() const;

  // Each returns a changed copy. `pointer` is a JSON pointer; missing parents are made.
  Object With(std::string_view pointer, boost::json::value value) const;
  template <std::convertible_to<std::string_view> Text>
  Object With(std::string_view pointer, const Text& text) const {
    return With(pointer, boost::json::value(boost::json::string_view(text)));
  }
  Object WithFinalizer(std::string_view finalizer) const;
  Object WithLabel(std::string_view key, std::string_view value) const;
};

// Any object. An empty `ns` means that the type is cluster-scoped.
Object MakeObject(std::string_view api_version, std::string_view kind, std::string_view plural,
                  std::string_view ns, std::string_view name);

Object Namespace(std::string_view name);
// A pod with a `node` gets a grace period and, with no kubelet, stays Terminating.
Object Pod(std::string_view ns, std::string_view name, std::string_view node = "");
Object ConfigMap(std::string_view ns, std::string_view name, std::size_t bytes = 8);
Object Secret(std::string_view ns, std::string_view name, std::size_t bytes = 8);
Object HeadlessService(std::string_view ns, std::string_view name);
Object NetworkPolicy(std::string_view ns, std::string_view name);
Object PersistentVolumeClaim(std::string_view ns, std::string_view name);
Object Deployment(std::string_view ns, std::string_view name);
Object ClusterRoleBinding(std::string_view name, std::string_view role,
                          std::string_view subject_kind, std::string_view subject);

// A namespaced type at version v1 that takes any fields. Its plural is the kind in lower case
// plus "s".
Object Crd(std::string_view group, std::string_view kind);
Object CustomObject(std::string_view group, std::string_view kind, std::string_view ns,
                    std::string_view name);

// A webhook that fails closed, for one operation on these resources of any group.
Object WebhookOn(std::string_view operation, std::string_view resource, std::string_view name,
                 const boost::json::value& client_config, bool mutating = false);
// Leads the apiserver to an HttpsMock, whose port goes in the reference to this Service.
Object LoopbackService(std::string_view ns, std::string_view name);
// An aggregated API. It is dead if the Service does not exist.
Object ApiService(std::string_view group, std::string_view version, std::string_view service_ns,
                  std::string_view service_name, int port = 443);

// What an e2e test leaves behind: 14 objects of 9 types. The namespace itself is not among them.
std::vector<Object> E2eContent(std::string_view ns);

// "prefix-0" to "prefix-<count - 1>".
std::vector<std::string> NumberedNames(std::string_view prefix, int count);

}  // namespace nsctl::test
