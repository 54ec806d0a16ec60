#include "support/fence.h"

#include <stdexcept>
#include <string>
#include <tuple>

#include "policy/fence.h"

namespace nsctl::test {
namespace {

Object FenceProbe() { return ConfigMap("default", "fence-probe"); }

}  // namespace

Object FencePolicy() {
  const policy::FencePart part = policy::FenceParts()[0];
  return {part.collection, part.object.as_object()};
}

Object FenceBinding() {
  const policy::FencePart part = policy::FenceParts()[1];
  return {part.collection, part.object.as_object()};
}

Object StockAccount() {
  return MakeObject("v1", "ServiceAccount", "serviceaccounts", "kube-system",
                    "namespace-controller");
}

ScopedFence::ScopedFence(ControlPlane& plane)
    : admin_(plane.admin()), stock_(plane.Config(Account::kController)) {
  const Object account = StockAccount();
  owns_account_ = admin_.Send(Method::kPost, account.collection, account.body).ok();
  admin_.CreateAll({FenceProbe(), FencePolicy(), FenceBinding()});
  if (!WaitFor([&] { return Refuses(); })) throw std::runtime_error("the fence has no effect");
}

ScopedFence::~ScopedFence() {
  admin_.Send(Method::kDelete, FenceBinding().path());
  admin_.Send(Method::kDelete, FencePolicy().path());
  if (owns_account_) admin_.Send(Method::kDelete, StockAccount().path());
  std::ignore = WaitFor([&] { return !Refuses(); });
  admin_.Send(Method::kDelete, FenceProbe().path());
}

bool ScopedFence::Refuses() {
  return stock_.Send(Method::kDelete, FenceProbe().path() + "?dryRun=All").status == 403;
}

}  // namespace nsctl::test
