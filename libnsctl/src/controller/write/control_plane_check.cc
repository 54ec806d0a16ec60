#include "controller/write/control_plane_check.h"

#include "kube/fence.h"
#include "kube/lease.h"

namespace nsctl::controller {
namespace {

constexpr Duration kCheckInterval = std::chrono::seconds(15);
constexpr Duration kCheckRetry = std::chrono::seconds(1);
// An apiserver takes a moment to enforce a new policy.
constexpr Duration kFenceSettling = std::chrono::seconds(2);
constexpr Duration kFencePatience = std::chrono::seconds(60);
constexpr const char* kManagerLease =
    "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager";

}  // namespace

void ControlPlaneCheck::ReadFence() {
  const TimePoint began = context_.clock.Now();
  if (began < read_fence_from_) return;
  // Only time spent trying counts.
  if (!fence_unread_since_ || began - kCheckInterval > read_fence_from_)
    fence_unread_since_ = began;
  read_fence_from_ = TimePoint::max();
  fence_read_ = kube::ReadFence(context_.client, [this, began](absl::StatusOr<bool> fenced) {
    const TimePoint now = context_.clock.Now();
    read_fence_from_ = fenced.ok() ? began + kCheckInterval : now + kCheckRetry;
    if (!fenced.ok()) return;
    fence_unread_since_.reset();
    if (began > fenced_until_) fenced_from_ = now + kFenceSettling;
    fenced_until_ = *fenced ? began + 2 * kCheckInterval : TimePoint::min();
  });
}

std::optional<TimePoint> ControlPlaneCheck::FencedUntil() const {
  const TimePoint now = context_.clock.Now();
  return fenced_from_ <= now && now < fenced_until_ ? std::optional(fenced_until_) : std::nullopt;
}

bool ControlPlaneCheck::FenceMayCome() const {
  const TimePoint now = context_.clock.Now();
  return now < fenced_until_ ||
         (fence_unread_since_ && now < *fence_unread_since_ + kFencePatience);
}

void ControlPlaneCheck::ReadManager() {
  if (context_.clock.Now() < read_manager_from_) return;
  read_manager_from_ = TimePoint::max();
  manager_read_ = context_.client.Send(
      {.request = {.target = kManagerLease}}, [this](const kube::Reply& reply) {
        read_manager_from_ = context_.clock.Now() + kCheckInterval;
        const auto lease = reply.status.ok() ? kube::Lease::Parse(reply.body) : reply.status;
        if (!lease.ok() && !kube::SaysObjectIsGone(reply)) return;
        const std::string holder(lease.ok() ? lease->holder() : "");
        const auto before = std::exchange(manager_, holder);
        if (before && before != holder && !holder.empty()) on_new_manager_();
      });
}

}  // namespace nsctl::controller
