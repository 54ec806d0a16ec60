#include "tools/fence.h"

#include <algorithm>
#include <boost/json/serialize.hpp>

#include "engine/finalize/control_plane.h"
#include "policy/fence.h"
#include "policy/grounds.h"

namespace nsctl {
namespace tools {
namespace {

// An apiserver takes about a second to enforce a policy.
constexpr Duration kEnforcementPatience = std::chrono::seconds(30);
constexpr Duration kEnforcementPoll = std::chrono::milliseconds(200);

bool IsAppliedByHelm(const Json& stored) {
  return std::ranges::any_of(ItemsAt(stored, "/metadata/managedFields"), [](const Json& entry) {
    return TextAt(entry, "/manager") == "helm" && TextAt(entry, "/operation") == "Apply";
  });
}

// Helm 4 refuses an upgrade that would change a field of another manager's, so they stay Helm's.
kube::Call ApplyAsHelm(const std::string& path, Json stored) {
  stored.at("metadata").as_object().erase("managedFields");
  stored.as_object().erase("status");
  return {.request = {.method = Method::kPatch,
                      .target = path + "?fieldManager=helm&force=true",
                      .content_type = "application/apply-patch+yaml",
                      .body = serialize(stored)},
          .verb = "patch"};
}

// One that is there keeps its metadata, by which Helm or another tool may own it.
Task<absl::Status> InstallFencePart(TaskClient& client, const policy::FencePart& part) {
  const std::string path = part.collection + "/" + policy::kFenceName;
  for (int attempts_left = 5;; --attempts_left) {
    absl::StatusOr<Json> stored = co_await client.Get(path);
    if (kube::SaysPathIsNotServed(stored.status())) {
      co_return absl::FailedPreconditionError(policy::kFenceNotServed);
    }
    if (!stored.ok() && !absl::IsNotFound(stored.status())) co_return stored.status();
    kube::Call call{.request = {.method = Method::kPost,
                                .target = part.collection,
                                .body = serialize(part.object)},
                    .verb = "create"};
    if (stored.ok()) {
      stored->as_object()["spec"] = part.object.at("spec");
      call = {.request = {.method = Method::kPut, .target = path, .body = serialize(*stored)},
              .verb = "update"};
      if (IsAppliedByHelm(*stored)) call = ApplyAsHelm(path, *stored);
    }
    const absl::StatusOr<Json> written = co_await client.Send(call);
    // kube-controller-manager writes a policy's status.
    if (!absl::IsAborted(written.status()) || attempts_left == 1) co_return written.status();
  }
}

}  // namespace

Task<policy::ControlPlaneFacts> CheckControlPlane(TaskClient& client,
                                                  const ControllerConfig& config) {
  return client.Await<policy::ControlPlaneFacts>([&client, &config](auto done) {
    return controller::ReadControlPlane(client.api(), config.fence.stock_user, done);
  });
}

Task<absl::StatusOr<AppliedFence>> ApplyFence(TaskClient& client, const ControllerConfig& config) {
  const std::array<policy::FencePart, 2> parts = policy::FenceParts(config.fence.stock_user);
  for (const policy::FencePart& part : parts) {
    const absl::Status installed = co_await InstallFencePart(client, part);
    if (!installed.ok()) co_return Cannot("install the fence", installed);
  }
  const TimePoint deadline = client.clock().Now() + kEnforcementPatience;
  policy::ControlPlaneFacts control_plane = co_await CheckControlPlane(client, config);
  while (!control_plane.fence_flaw.empty()) {
    if (client.clock().Now() >= deadline) {
      co_return absl::FailedPreconditionError("the fence is installed, but " +
                                              control_plane.fence_flaw);
    }
    co_await Sleep(client.clock(), kEnforcementPoll);
    control_plane = co_await CheckControlPlane(client, config);
  }
  const absl::StatusOr<kube::Discovered> discovered = co_await client.DiscoverAll();
  if (!discovered.ok()) co_return Cannot("look for aggregated APIs", discovered.status());
  const std::vector<std::string> unfenced = policy::UnfencedGroups(
      *discovered, config.discovery.stateless_groups, config.fence.aggregated_groups);
  co_return AppliedFence{policy::WhyNotFenced({.stock_user_named = !config.fence.stock_user.empty(),
                                               .control_plane = &control_plane,
                                               .unfenced_groups = unfenced})};
}

Task<absl::StatusOr<bool>> RemoveFence(TaskClient& client, const FenceRemoval& removal) {
  const auto [policy, binding] = policy::FenceParts();
  const std::string binding_path = binding.collection + "/" + policy::kFenceName;
  boost::json::object patch;
  patch["spec"].emplace_object()["validationActions"] = policy::RetiringActions();
  const kube::Call retire{.request = {.method = Method::kPatch,
                                      .target = binding_path,
                                      .content_type = kube::kMergePatch,
                                      .body = serialize(patch)},
                          .verb = "patch"};
  const absl::StatusOr<Json> retired = co_await client.Send(retire);
  if (kube::SaysPathIsNotServed(retired.status())) co_return false;
  if (!retired.ok() && !absl::IsNotFound(retired.status())) {
    co_return Cannot("remove the fence", retired.status());
  }

  if (retired.ok()) {
    const TimePoint until = client.clock().Now() + removal.wait;
    for (Duration left = removal.wait; left > Duration::zero();
         left = until - client.clock().Now()) {
      if (removal.on_waiting) removal.on_waiting(left);
      co_await Sleep(client.clock(), std::min<Duration>(left, std::chrono::seconds(1)));
    }
    // If it has been applied again, some nsctl may trust it.
    const kube::DeleteTerms unchanged{.resource_version =
                                          TextAt(*retired, "/metadata/resourceVersion")};
    const kube::Call unbind = kube::DeleteCall(binding_path, unchanged);
    const absl::StatusOr<Json> unbound = co_await client.Send(unbind);
    if (absl::IsAborted(unbound.status())) {
      co_return absl::AbortedError("the fence was changed during the wait, and so it stays");
    }
    if (!unbound.ok() && !absl::IsNotFound(unbound.status())) {
      co_return Cannot("remove the fence", unbound.status());
    }
  }

  const kube::Call call = kube::DeleteCall(policy.collection + "/" + policy::kFenceName, {});
  const absl::StatusOr<Json> deleted = co_await client.Send(call);
  if (!deleted.ok() && !absl::IsNotFound(deleted.status())) {
    co_return Cannot("remove the fence", deleted.status());
  }
  co_return retired.ok() || deleted.ok();
}

}  // namespace tools

std::string FenceManifest(const FenceConfig& config) {
  const auto [policy, binding] = policy::FenceParts(config.stock_user);
  return serialize(
      boost::json::object{{"apiVersion", "v1"},
                          {"kind", "List"},
                          {"items", boost::json::array{policy.object, binding.object}}});
}

}  // namespace nsctl
