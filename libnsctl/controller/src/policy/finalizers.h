// The finalizers that Kubernetes, its storage sidecars and cloud controllers put on namespaced
// objects: who clears each, and what it waits for.
#pragma once

#include <string_view>

namespace nsctl::policy {

struct KnownFinalizer {
  enum class Origin {
    // kube-controller-manager clears it, going only by what is in the cluster.
    kControllerManager,
    // Kubernetes defines it, but a cloud's controller clears it, after work that can fail.
    kCloudProvider,
    kAddOn,
  };

  // What it waits for, where that is an object that can be looked up.
  enum class Awaits {
    kNoObject,
    kItsPodToStop,
    kPodsThatMountIt,
    kPodsThatReserveIt,
    kPodsOfItsGroup,
    kBlockingDependents,
    kUnreadySnapshotsOfIt,
    kPendingClaimsMadeFromIt,
    kItsSnapshotContent,
  };

  std::string_view name;
  Origin origin;
  Awaits awaits;
  // These fit "It is cleared by <controller> once <condition>" and "Or, to <cost>".
  std::string_view controller;
  std::string_view condition;
  std::string_view cost;
};

// Null for any other.
const KnownFinalizer* FindKnownFinalizer(std::string_view name);

// Kubernetes itself defines it. A test cluster runs nothing that would clear it.
bool IsBuiltInFinalizer(std::string_view name);

// Its controller is not kube-controller-manager, so it may run in the namespace, need what is in
// there, or clean up outside the cluster. A load balancer's finalizer is built in, and this too.
bool IsThirdPartyFinalizer(std::string_view name);

}  // namespace nsctl::policy
