#include "policy/finalizers.h"

#include <algorithm>
#include <array>

namespace nsctl::policy {
namespace {

using Origin = KnownFinalizer::Origin;
using Awaits = KnownFinalizer::Awaits;

constexpr KnownFinalizer OfManager(std::string_view name, Awaits awaits, std::string_view condition,
                                   std::string_view cost) {
  return {name, Origin::kControllerManager, awaits, "kube-controller-manager", condition, cost};
}

constexpr KnownFinalizer OfCollector(std::string_view name, Awaits awaits,
                                     std::string_view condition, std::string_view cost) {
  return {name, Origin::kControllerManager, awaits, "the garbage collector", condition, cost};
}

constexpr KnownFinalizer OfDeviceClaim(std::string_view name) {
  return OfManager(name, Awaits::kPodsThatReserveIt, "no unfinished pod has the claim reserved",
                   "skip the release of its devices");
}

constexpr KnownFinalizer OfLoadBalancer(std::string_view name, std::string_view controller,
                                        Origin origin = Origin::kAddOn) {
  return {name,
          origin,
          Awaits::kNoObject,
          controller,
          "the load balancer has gone",
          "leave the load balancer behind"};
}

constexpr KnownFinalizer OfDataSource(std::string_view name, std::string_view controller) {
  return {name,
          Origin::kAddOn,
          Awaits::kPendingClaimsMadeFromIt,
          controller,
          "no claim is still being filled from it",
          "skip that check"};
}

constexpr std::string_view kCloudManager = "the cloud controller manager";
constexpr std::string_view kGkeController = "GKE's load balancer controller";
constexpr std::string_view kAwsController = "the AWS Load Balancer Controller";
constexpr std::string_view kSnapshotController = "the snapshot controller";
constexpr std::string_view kProvisioner = "the CSI driver's provisioner";

constexpr std::array kKnownFinalizers = {
    OfCollector("foregroundDeletion", Awaits::kBlockingDependents,
                "its dependents with blockOwnerDeletion have gone", "skip that check"),
    OfCollector("orphan", Awaits::kNoObject, "its dependents no longer name it as their owner",
                "let its dependents be deleted too"),
    OfManager("kubernetes.io/pvc-protection", Awaits::kPodsThatMountIt,
              "no scheduled pod uses the claim", "skip that check"),
    OfManager("batch.kubernetes.io/job-tracking", Awaits::kItsPodToStop,
              "the pod has stopped and its Job has counted it", "leave the pod uncounted"),
    OfDeviceClaim("resource.kubernetes.io/delete-protection"),
    OfDeviceClaim("dra.k8s.io/delete-protection"),
    OfManager("scheduling.k8s.io/podgroup-protection", Awaits::kPodsOfItsGroup,
              "every pod of the group has finished", "skip that check"),

    OfLoadBalancer("service.kubernetes.io/load-balancer-cleanup", kCloudManager,
                   Origin::kCloudProvider),
    OfLoadBalancer("gke.networking.io/l4-ilb-v1", kCloudManager),
    OfLoadBalancer("gke.networking.io/l4-netlb-v1", kCloudManager),
    OfLoadBalancer("gke.networking.io/l4-ilb-v2", kGkeController),
    OfLoadBalancer("gke.networking.io/l4-netlb-v2", kGkeController),
    OfLoadBalancer("gke.networking.io/l4-netlb-v3", kGkeController),
    OfLoadBalancer("networking.gke.io/ingress-finalizer", kGkeController),
    OfLoadBalancer("networking.gke.io/ingress-finalizer-V2", kGkeController),
    OfLoadBalancer("service.k8s.aws/resources", kAwsController),
    OfLoadBalancer("ingress.k8s.aws/resources", kAwsController),
    KnownFinalizer{"networking.gke.io/neg-finalizer", Origin::kAddOn, Awaits::kNoObject,
                   kGkeController, "the cloud has deleted the network endpoint groups",
                   "leave those groups behind"},

    OfDataSource("provisioner.storage.kubernetes.io/cloning-protection", kProvisioner),
    OfDataSource("provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection",
                 kProvisioner),
    OfDataSource("snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection",
                 kSnapshotController),
    KnownFinalizer{"snapshot.storage.kubernetes.io/pvc-as-source-protection", Origin::kAddOn,
                   Awaits::kUnreadySnapshotsOfIt, kSnapshotController,
                   "every snapshot of the claim is ready or has gone", "skip that check"},
    KnownFinalizer{"snapshot.storage.kubernetes.io/volumesnapshot-bound-protection", Origin::kAddOn,
                   Awaits::kItsSnapshotContent, kSnapshotController,
                   "the CSI driver has erased the snapshot", "leave the snapshot's data behind"},
};

}  // namespace

const KnownFinalizer* FindKnownFinalizer(std::string_view name) {
  const auto* const found = std::ranges::find(kKnownFinalizers, name, &KnownFinalizer::name);
  return found == kKnownFinalizers.end() ? nullptr : found;
}

bool IsBuiltInFinalizer(std::string_view name) {
  const KnownFinalizer* known = FindKnownFinalizer(name);
  return known != nullptr && known->origin != Origin::kAddOn;
}

bool IsThirdPartyFinalizer(std::string_view name) {
  const KnownFinalizer* known = FindKnownFinalizer(name);
  return known == nullptr || known->origin != Origin::kControllerManager;
}

}  // namespace nsctl::policy
