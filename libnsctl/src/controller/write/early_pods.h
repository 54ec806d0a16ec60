// Deletes a namespace's unscheduled pods during its hold, when the apiserver is idle.
// Best effort: the first pass reads the pods in any case.
#pragma once

#include <memory>
#include <vector>

#include "controller/services.h"

namespace nsctl::controller {

// Must outlive the Handles that it returns.
class EarlyPods {
 public:
  explicit EarlyPods(Services& services) : services_(services) {}

  // Begins nothing after `hold_end`. `done` runs once no request is on its way.
  Handle Delete(NamespaceRecord& ns, TimePoint hold_end, Done<> done);

 private:
  struct Attempt {
    NamespaceRecord& ns;
    TimePoint hold_end;
    Done<> done;
    Handle work;
  };

  void Release();
  void OnTurn(Attempt& attempt);

  Services& services_;
  const TypeRef pods_ = std::make_shared<const kube::ResourceType>(
      kube::ResourceType{.version = "v1", .resource = "pods"});
  std::vector<std::weak_ptr<Attempt>> gathered_;
  std::optional<Handle> gathering_;
};

}  // namespace nsctl::controller
