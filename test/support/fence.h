// Installs and removes the fence, on Kubernetes 1.30 and later.
#pragma once

#include "support/control_plane.h"
#include "support/objects.h"

namespace nsctl::test {

Object FencePolicy();
Object FenceBinding();

// The cluster is fenced while this lives. Both ends wait until the apiserver acts on the change.
class ScopedFence {
 public:
  explicit ScopedFence(ControlPlane& plane);
  ScopedFence(const ScopedFence&) = delete;
  ScopedFence& operator=(const ScopedFence&) = delete;
  ~ScopedFence();

 private:
  bool Refuses();

  AdminClient& admin_;
  AdminClient stock_;
};

}  // namespace nsctl::test
