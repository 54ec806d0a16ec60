// Reads CRDs without their schemas and annotations, which can be megabytes, wherever it can.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "kube/api_client.h"
#include "kube/reader.h"

namespace nsctl::kube {

// Every read is consistent. Must outlive the Handles that it returns.
class CrdCatalog {
 public:
  using NamesDone = Done<absl::StatusOr<std::set<std::string>>>;
  using TypesDone = Done<absl::StatusOr<std::vector<ResourceType>>>;

  explicit CrdCatalog(ApiClient& client) : client_(client) {}

  Handle ListNames(NamesDone done);

  // As Reader::DefinedBy; nothing if the CRD is gone. It is downloaded only if it has changed.
  Handle ReadTypes(std::string name, TypesDone done);

  // Forgets the CRDs that were read, except `names`.
  void KeepOnly(const std::set<std::string>& names);

 private:
  class Listing;
  class Reading;
  struct Definition {
    std::string resource_version;
    std::vector<ResourceType> types;
  };

  ApiClient& client_;
  Reader reader_;
  std::map<std::string, Definition> known_;
};

}  // namespace nsctl::kube
