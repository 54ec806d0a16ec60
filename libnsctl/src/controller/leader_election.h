// Competes for a Lease by client-go's protocol. Stored times are never compared:
// a lease has expired once it has stayed unchanged for its duration on our clock.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "controller/context.h"
#include "kube/lease.h"

namespace nsctl::controller {

class LeaderElection {
 public:
  // `on_change` is told when we begin and cease to lead.
  LeaderElection(Context& context, std::function<void(bool leading)> on_change);

  // Stops competing, and gives up the lease if we hold it. Stop working first.
  void Resign(std::function<void()> done);

 private:
  void Attempt();
  void OnRead(const kube::Reply& reply);
  void Claim(kube::Lease lease);
  void Send(kube::Call call, std::function<void(kube::Reply)> on_reply);
  void Fail(const absl::Status& cause);
  void AttemptLater();
  void SetLeading(bool leading);

  Context& context_;
  const LeaderElectionConfig& config_;
  Notify<bool> on_change_;
  kube::ResourceType leases_{.group = "coordination.k8s.io", .version = "v1", .resource = "leases"};
  bool leading_ = false;
  std::optional<kube::Lease> observed_;
  TimePoint observed_at_;
  std::string last_warning_;
  Handle activity_;
  Handle patience_;
  Handle deadline_;
};

}  // namespace nsctl::controller
