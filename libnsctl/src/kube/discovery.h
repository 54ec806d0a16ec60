// Finds every type that can hold a namespace's objects.
//
// Discovery documents are updated asynchronously, and can be incomplete after a
// restart. So each fetch also reads the CRDs and APIServices, consistently, and
// makes up for what the documents leave out.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "kube/api_client.h"
#include "kube/reader.h"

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
};

using DiscoveryDone = std::function<void(absl::StatusOr<Discovered>)>;

// Remembers ETags between fetches. Must outlive the Handles that it returns.
class Discoverer {
 public:
  explicit Discoverer(ApiClient& client) : client_(client) {}

  Handle Fetch(DiscoveryDone done);
  void ForgetEtags() { documents_ = {}; }

 private:
  class Run;
  struct Document {
    std::string etag;
    std::vector<GroupVersion> versions;
  };

  ApiClient& client_;
  // /api and /apis.
  std::array<Document, 2> documents_;
};

}  // namespace nsctl::kube
