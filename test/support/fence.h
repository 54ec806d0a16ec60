// Installs and removes the fence, on Kubernetes 1.30 and later.
#pragma once

#include "support/control_plane.h"
#include "support/objects.h"

namespace nsctl::test {

Object FencePolicy();
Object FenceBinding();
// The object that shows nsctl who the stock controller is. Only a whole manager makes it itself.
Object StockAccount();

// The cluster is fenced, and has that account, while this lives. Both ends wait until the apiserver
// acts on the change.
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
  bool owns_account_ = false;
};

}  // namespace nsctl::test
