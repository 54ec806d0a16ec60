// Asks the apiserver whether a request would be authorized.
#pragma once

#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>
#include <string>

#include "kube/api_client.h"

namespace nsctl::kube {

// An empty `ns` means cluster-wide, and an empty `name` any object.
struct Access {
  std::string verb;
  std::string group;
  std::string resource;
  std::string subresource;
  std::string ns;
  std::string name;
};

// Its reply has the answer at /status/allowed.
inline Call AccessReview(const Access& access) {
  boost::json::object review = {{"apiVersion", "authorization.k8s.io/v1"},
                                {"kind", "SelfSubjectAccessReview"}};
  review["spec"].emplace_object()["resourceAttributes"] = {
      {"verb", access.verb},         {"group", access.group},
      {"resource", access.resource}, {"subresource", access.subresource},
      {"namespace", access.ns},      {"name", access.name}};
  return {.request = {.method = Method::kPost,
                      .target = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                      .body = boost::json::serialize(review)},
          .verb = "create"};
}

}  // namespace nsctl::kube
