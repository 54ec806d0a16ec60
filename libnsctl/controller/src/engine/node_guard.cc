#include "engine/node_guard.h"

#include <fmt/format.h>

#include <map>
#include <optional>

#include "kube/list.h"
#include "nsctl/text.h"

namespace nsctl::controller {
namespace {

// A kubelet renews its Lease every 10 s, but its status only every 5 minutes.
constexpr Duration kFreshHeartbeat = std::chrono::minutes(10);
constexpr Duration kGuardInterval = std::chrono::seconds(5);

class NodeGuard {
 public:
  NodeGuard(Context& context, std::function<void(absl::Status)> on_verdict)
      : context_(context), on_verdict_(std::move(on_verdict)) {}

  void Start() {
    Read("/api/v1/nodes", [this] {
      Read("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases", [this] {
        earlier_ = std::exchange(beats_, {});
        Report(absl::OkStatus(), kGuardInterval);
      });
    });
  }

 private:
  void Read(std::string path, std::function<void()> next) {
    activity_ = kube::ListAll(
        context_.client,
        {.path = std::move(path), .metadata_only = false, .priority = {Lane::kUrgent}},
        [this](const kube::ObjectMeta& meta, std::string_view json) {
          for (const std::string& stamp : reader_.Heartbeats(json)) {
            const WallTime time = text::ParseTimestamp(stamp).value_or(WallTime::max());
            beats_[meta.uid] = std::max(beats_[meta.uid], time);
            if (MayBeAKubelets(meta.uid, time))
              latest_ = std::max(latest_, std::pair(time, meta.name));
          }
        },
        [this, next = std::move(next)](absl::StatusOr<kube::PageInfo> page) {
          // If our clock were ahead, every node would seem dead.
          const WallTime now = page.ok() && page->date ? *page->date : context_.clock.WallNow();
          if (latest_.first > now - kFreshHeartbeat) {
            return Refuse(fmt::format("node \"{}\" has a fresh heartbeat", latest_.second));
          }
          if (page.ok()) return next();
          const std::string problem = "cannot check for live nodes: " + MessageOf(page.status());
          if (absl::IsPermissionDenied(page.status())) return Refuse(problem);
          Report(absl::UnavailableError(problem), std::chrono::seconds(1));
        });
  }

  // A test stamps the Node that it creates, but only a kubelet stamps it again. Nothing has been
  // deleted before the first check, so that one need not wait to tell them apart.
  bool MayBeAKubelets(const std::string& uid, WallTime heartbeat) const {
    if (!earlier_) return true;
    const auto last = earlier_->find(uid);
    return last != earlier_->end() && heartbeat > last->second;
  }

  void Refuse(const std::string& cause) {
    on_verdict_(absl::FailedPreconditionError("refusing test-cluster mode: " + cause));
  }

  void Report(const absl::Status& verdict, Duration until_next) {
    activity_ = context_.clock.Schedule(until_next, [this] { Start(); });
    on_verdict_(verdict);
  }

  Context& context_;
  Notify<absl::Status> on_verdict_;
  kube::Reader reader_;
  // By the UID of a Node or Lease, its heartbeat: in this check, and in the last whole one.
  std::map<std::string, WallTime> beats_;
  std::optional<std::map<std::string, WallTime>> earlier_;
  // The latest that may be a kubelet's, and its node.
  std::pair<WallTime, std::string> latest_;
  Handle activity_;
};

}  // namespace

Handle GuardAgainstLiveNodes(Context& context, std::function<void(absl::Status)> on_verdict) {
  return Launch<NodeGuard>(context, std::move(on_verdict));
}

}  // namespace nsctl::controller
