#include "support/fence.h"

#include <stdexcept>
#include <string>
#include <tuple>

#include "kube/fence.h"

namespace nsctl::test {
namespace {

const std::string kAdmissionPath = "/apis/admissionregistration.k8s.io/v1/";

Object FenceProbe() { return ConfigMap("default", "fence-probe"); }

}  // namespace

Object FencePolicy() {
  return {kAdmissionPath + "validatingadmissionpolicies", kube::FenceObjects().policy.as_object()};
}

Object FenceBinding() {
  return {kAdmissionPath + "validatingadmissionpolicybindings",
          kube::FenceObjects().binding.as_object()};
}

ScopedFence::ScopedFence(ControlPlane& plane)
    : admin_(plane.admin()), stock_(plane.Config(Account::kController)) {
  admin_.CreateAll({FenceProbe(), FencePolicy(), FenceBinding()});
  if (!WaitFor([&] { return Refuses(); })) throw std::runtime_error("the fence has no effect");
}

ScopedFence::~ScopedFence() {
  admin_.Send(Method::kDelete, FenceBinding().path());
  admin_.Send(Method::kDelete, FencePolicy().path());
  std::ignore = WaitFor([&] { return !Refuses(); });
  admin_.Send(Method::kDelete, FenceProbe().path());
}

bool ScopedFence::Refuses() {
  return stock_.Send(Method::kDelete, FenceProbe().path() + "?dryRun=All").status == 403;
}

}  // namespace nsctl::test
