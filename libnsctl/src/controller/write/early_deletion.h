// What is deleted during a namespace's hold: the types of `before_pods`, and then, while the
// apiserver is idle, unscheduled pods. It proves nothing, and the first pass reads them all.
#pragma once

#include <memory>
#include <vector>

#include "controller/services.h"

namespace nsctl::controller {

// Must outlive the Handles that it returns.
class EarlyDeletion {
 public:
  explicit EarlyDeletion(Services& services) : services_(services) {}

  // Whether the settings leave it anything to do.
  bool enabled() const { return deletes_pods_ || !services_.context.config.before_pods.empty(); }

  // `done` runs once no request is on its way.
  Handle Start(NamespaceRecord& ns, TimePoint hold_end, Done<> done);

 private:
  struct Attempt {
    NamespaceRecord& ns;
    TimePoint hold_end;
    Done<> done;
    // The last goes next.
    std::vector<TypeRef> types;
    Handle work;
  };

  void Release();
  void FindTypes(Attempt& attempt);
  void Continue(Attempt& attempt);
  void DeleteNextType(Attempt& attempt);

  Services& services_;
  // A clearing pass takes all pods.
  const bool deletes_pods_ = services_.context.config.sweep.early_pods &&
                             !services_.context.config.clear_early &&
                             services_.context.config.hold > Duration::zero();
  const TypeRef pods_ = std::make_shared<const kube::ResourceType>(
      kube::ResourceType{.version = "v1", .resource = "pods"});
  std::vector<std::weak_ptr<Attempt>> gathered_;
  std::optional<Handle> gathering_;
};

}  // namespace nsctl::controller
