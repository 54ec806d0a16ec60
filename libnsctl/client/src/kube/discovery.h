// Finds every type that can have objects in a namespace.
//
// Discovery documents are updated asynchronously, and can be incomplete after a restart. So each
// fetch also reads the CRDs and APIServices, consistently, and makes up for what the documents
// leave out.
#pragma once

#include <array>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kube/api_client.h"
#include "kube/crd_catalog.h"
#include "kube/discovered.h"
#include "kube/reader.h"

namespace nsctl::kube {

using DiscoveryDone = std::function<void(absl::StatusOr<Discovered>)>;

// Remembers ETags between fetches. Must outlive the Handles that it returns.
class Discoverer {
 public:
  explicit Discoverer(ApiClient& client) : client_(client), crds_(client) {}

  Handle Fetch(DiscoveryDone done);
  void ForgetEtags() {
    documents_ = {};
    crds_.KeepOnly({});
  }

 private:
  class Run;
  struct Document {
    std::string etag;
    std::vector<GroupVersion> versions;
  };

  ApiClient& client_;
  // /api and /apis.
  std::array<Document, 2> documents_;
  CrdCatalog crds_;
  // By resource, until when a refusal of the cross-check's list fails the fetch.
  std::map<std::string_view, TimePoint> required_until_;
};

}  // namespace nsctl::kube
