// What discovery found.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/resource.h"

namespace nsctl::kube {

struct FailedGroup {
  std::string group;
  std::string group_version;
  std::string cause;

  bool operator==(const FailedGroup&) const = default;
};

struct Discovered {
  // The namespaced types that have the delete verb, one version of each, by Name().
  std::map<std::string, TypeRef> types;
  // Their types are unknown, which is not the same as having none.
  std::vector<FailedGroup> failed;
  // Group versions whose names cannot be made into a path.
  std::vector<std::string> unparsable;
  // What the fetch cost.
  int requests = 0;
  // The API groups in the server's order, which is their priority where a name fits several.
  std::vector<std::string> groups;
  // Why the types could not be checked against the CRDs and APIServices; empty if they were.
  std::string unchecked;
  // The cluster-wide types that can be listed and deleted, other than those of aggregated APIs.
  std::map<std::string, TypeRef> cluster_wide;
  // A 403 is among the reasons in `unchecked`.
  bool check_is_forbidden = false;
};

}  // namespace nsctl::kube
