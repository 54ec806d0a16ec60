// Deletes a namespace's pods during its hold, so that their grace period
// overlaps it. Best effort: the first pass reads the pods in any case.
#pragma once

#include "controller/identity.h"
#include "controller/stall_memory.h"

namespace nsctl::core {

class EarlyPods {
 public:
  EarlyPods(Context& context, JobTable& jobs, IdentityCheck& identity, StallMemory& stalls)
      : context_(context), jobs_(jobs), identity_(identity), stalls_(stalls) {}

  void Add(const Job& job);

 private:
  void Release();
  void SendSoon();
  void Send(Job& job);

  Context& context_;
  JobTable& jobs_;
  IdentityCheck& identity_;
  StallMemory& stalls_;
  TypeRef pods_ = std::make_shared<const kube::ResourceType>(
      kube::ResourceType{.version = "v1", .resource = "pods"});
  // The first `released_` may be sent.
  Lineup queue_;
  std::size_t released_ = 0;
  int in_flight_ = 0;
  std::optional<Handle> gathering_;
  Handle sending_;
};

}  // namespace nsctl::core
