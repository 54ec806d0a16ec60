#include "tools/sweeper.h"

#include "nsctl/text.h"

namespace nsctl::tools {

absl::Status Sweeper::Start(const std::vector<NamespaceRef>& namespaces) {
  ControllerConfig config = options_.controller;
  config.namespace_selector.clear();
  config.leader_election = {};
  config.orphan_check_delay = Duration::zero();
  config.remove_late_objects = false;
  config.namespace_uids.clear();
  for (const NamespaceRef& ns : namespaces) config.namespace_uids.push_back(ns.uid);
  auto started = Controller::Start(client_.connection(), config, this);
  if (!started.ok()) return started.status();
  controller_ = *std::move(started);

  // A slow list must leave time for the DELETEs. But a cluster that is no test cluster must be
  // refused before anything is deleted.
  const Handle limit = options_.timeout > Duration::zero() && !config.test_cluster
                           ? client_.GiveUpAfter(options_.timeout / 4)
                           : Handle();
  client_.loop().RunUntil([&] {
    return synced_ || stopped_ || client_.GaveUp() || MayNotList() ||
           (!sync_failure_.ok() && !config.test_cluster);
  });
  if (!MayNotList()) return failure();
  Stop();
  if (config.test_cluster) return Cannot("list namespaces", sync_failure_);
  if (options_.on_warning) {
    options_.on_warning(
        "may not list namespaces, so cannot sweep; waiting for the cluster's own controller");
  }
  return failure();
}

// The controller must let go of the connection before the loop goes.
void Sweeper::Stop() {
  if (!controller_) return;
  controller_->Stop();
  client_.loop().RunUntil([this] { return stopped_.has_value(); });
  controller_.reset();
  bool settled = false;
  client_.clock().Post([&settled] { settled = true; });
  client_.loop().RunUntil([&settled] { return settled; });
}

void Sweeper::OnBlocked(const Blocked& event) {
  blocked_[event.ns.uid] = event;
  if (event.reason == BlockReason::kLeftToStock && !std::exchange(warned_of_stock_, true)) {
    OnWarning(event.message);
  }
  const std::size_t refusal = event.message.find(kRbacRefusal);
  if (refusal == std::string::npos || std::exchange(warned_of_rights_, true)) return;
  const std::string first =
      event.message.substr(refusal, event.message.find_first_of(",;", refusal) - refusal);
  OnWarning("lacks rights, so cannot sweep; waiting for the cluster's own controller (" +
            text::Abbreviate(first.substr(first.find("User ")), 200) + ")");
}

void Sweeper::OnFinished(const Finished& event) {
  blocked_.erase(event.ns.uid);
  finished_.insert(event.ns.uid);
}

void Sweeper::OnWarning(const std::string& message) {
  if (options_.on_warning && !MayNotList()) options_.on_warning(message);
}

}  // namespace nsctl::tools
