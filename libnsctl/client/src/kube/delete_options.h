// The body of every DELETE that nsctl sends.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "kube/api_client.h"

namespace nsctl::kube {

struct DeleteTerms {
  // Preconditions, unless empty.
  std::string uid;
  std::string resource_version;
  // In place of the pod's own.
  std::optional<std::chrono::seconds> grace_period;
  bool dry_run = false;
  // Sends `"preconditions": {}`, which changes nothing but can be seen by an admission policy.
  bool empty_preconditions = false;
};

// Of one object or, with a collection's path, of all in it. Dependents go in the background.
Call DeleteCall(std::string path, const DeleteTerms& terms);

}  // namespace nsctl::kube
