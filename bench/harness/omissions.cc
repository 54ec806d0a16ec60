#include "harness/omissions.h"

#include <algorithm>

#include "common/fields.h"
#include "common/request.h"
#include "fmt/format.h"

namespace nsctl::bench {
namespace {

struct Omission {
  std::string_view what;
  bool (*applies)(const Manifest&);
};

// `field` lies in the pod, or in the template of the pods, as "/metadata/labels" does.
std::string PodPointer(const Manifest& manifest, std::string_view field) {
  const std::string_view spec = manifest.PodSpecPointer();
  return fmt::format("{}{}", spec.substr(0, spec.rfind("/spec")), field);
}

bool HasFinalizersInTemplates(const Manifest& manifest) {
  const auto in_claim = [](const boost::json::value& claim) {
    return !ItemsAt(claim, "/metadata/finalizers").empty();
  };
  return manifest.IsWorkload() &&
         (!ItemsAt(manifest.body, "/spec/template/metadata/finalizers").empty() ||
          std::ranges::any_of(ItemsAt(manifest.body, "/spec/volumeClaimTemplates"), in_claim));
}

bool AsksForDevices(const Manifest& manifest) {
  return !manifest.PodSpecPointer().empty() &&
         !ItemsAt(manifest.body, PodPointer(manifest, "/spec/resourceClaims")).empty();
}

bool AsksForSidecar(const Manifest& manifest) {
  if (manifest.PodSpecPointer().empty()) return false;
  return std::ranges::any_of(
      std::initializer_list<const char*>{"/metadata/labels/sidecar.istio.io~1inject",
                                         "/metadata/annotations/sidecar.istio.io~1inject",
                                         "/metadata/annotations/linkerd.io~1inject",
                                         "/metadata/annotations/dapr.io~1enabled",
                                         "/metadata/annotations/vault.hashicorp.com~1agent-inject"},
      [&](const char* field) {
        const std::string value = StringAt(manifest.body, PodPointer(manifest, field));
        return value == "true" || value == "enabled";
      });
}

const std::vector<Omission>& Omissions() {
  static const std::vector<Omission> omissions = {
      {"the objects and finalizers that an operator adds; put them in the shape",
       [](const Manifest& each) { return !each.IsBuiltIn(); }},
      {"the Jobs and pods that it starts; put them in the shape",
       [](const Manifest& each) {
         return each.Is("batch", "CronJob") && !IsTrueAt(each.body, "/spec/suspend");
       }},
      {"pods that still run or are retried; each is taken to have succeeded",
       [](const Manifest& each) {
         return each.Is("batch", "Job") && !IsTrueAt(each.body, "/spec/suspend");
       }},
      {"its removal after ttlSecondsAfterFinished",
       [](const Manifest& each) {
         return each.Is("batch", "Job") &&
                FieldAt(each.body, "/spec/ttlSecondsAfterFinished") != nullptr;
       }},
      {"scaling on load; its target has the fewest replicas that both allow",
       [](const Manifest& each) {
         return each.Is("autoscaling", "HorizontalPodAutoscaler") &&
                CountAt(each.body, "/spec/maxReplicas", 1) >
                    CountAt(each.body, "/spec/minReplicas", 1);
       }},
      {"the pause; it gets all its pods",
       [](const Manifest& each) {
         return each.Is("apps", "Deployment") && IsTrueAt(each.body, "/spec/paused");
       }},
      {"any pod, since it has no pod template",
       [](const Manifest& each) {
         return each.IsWorkload() && CountAt(each.body, "/spec/replicas", 1) > 0 &&
                FieldAt(each.body, each.PodSpecPointer()) == nullptr;
       }},
      {"the pods and other objects that it would refuse",
       [](const Manifest& each) {
         return each.Is("", "ResourceQuota") || each.Is("", "LimitRange");
       }},
      {"the release of its load balancer, which can hold a namespace for minutes",
       [](const Manifest& each) {
         return each.Is("", "Service") && StringAt(each.body, "/spec/type") == "LoadBalancer";
       }},
      {"the certificates and finalizers that controllers add for it",
       [](const Manifest& each) { return each.Is("networking.k8s.io", "Ingress"); }},
      {"the finalizers in its templates", HasFinalizersInTemplates},
      {"the ResourceClaims of its pods", AsksForDevices},
      {"the sidecar that a webhook injects", AsksForSidecar},
  };
  return omissions;
}

}  // namespace

std::vector<std::string> DescribeOmissions(const Shape& shape) {
  std::vector<std::string> notes;
  for (const auto& [what, applies] : Omissions()) {
    KindCounts kinds;
    for (const auto& [wave, objects] : shape.waves) {
      for (const ShapeObject& object : objects) {
        if (applies(object.manifest)) ++kinds[object.manifest.kind];
      }
    }
    if (!kinds.empty())
      notes.push_back(fmt::format("not simulated for {}: {}", DescribeKinds(kinds), what));
  }
  return notes;
}

}  // namespace nsctl::bench
