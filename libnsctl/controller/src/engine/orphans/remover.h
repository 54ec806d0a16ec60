// Deletes objects whose namespace does not exist: each by its UID, just after the name was seen to
// be free, and none but pods while a pod remains (safety rules 3 and 5).
#pragma once

#include <string>
#include <vector>

#include "kube/api_client.h"
#include "kube/resource.h"
#include "nsctl/objects.h"

namespace nsctl::controller {

struct OrphanParams {
  struct Target {
    kube::TypeRef type;
    std::string name;
    std::string uid;
  };

  std::string ns;
  // Pods first. No field is empty.
  std::vector<Target> targets;
  kube::Priority priority;
  bool test_cluster = false;
  // Whom to delete as, if not the login.
  std::string as_user;
  // Optional. Takes how many more have been dealt with.
  std::function<void(std::size_t)> on_progress;
};

// `done` takes one Change for each target, of which there must be some. Each is judged by what the
// server has afterwards.
Handle RemoveOrphans(kube::ApiClient& client, OrphanParams params, Done<std::vector<Change>> done);

}  // namespace nsctl::controller
