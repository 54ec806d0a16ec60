// Competes for a Lease by client-go's protocol. Stored times are never compared:
// a lease has expired once it has stayed unchanged for its duration on our clock.
#pragma once

#include <functional>
#include <optional>
#include <random>
#include <string>

#include "kube/api_client.h"
#include "kube/lease.h"

namespace nsctl::kube {

class LeaderElection {
 public:
  // `on_change` is told when we begin and cease to lead.
  LeaderElection(ApiClient& client, const LeaderElectionConfig& config, std::mt19937_64& random,
                 std::function<void(bool leading)> on_change,
                 std::function<void(const std::string&)> on_warning);

  // Stops competing, and gives up the lease if it is ours. Stop working first.
  void Resign(std::function<void()> done);

 private:
  void Attempt();
  void OnRead(const Reply& reply);
  void Claim(Lease lease);
  void Send(Call call, std::function<void(Reply)> on_reply);
  void Fail(const absl::Status& cause);
  void AttemptLater();
  void SetLeading(bool leading);

  ApiClient& client_;
  Clock& clock_ = client_.clock();
  const LeaderElectionConfig& config_;
  std::mt19937_64& random_;
  Notify<bool> on_change_;
  std::function<void(const std::string&)> on_warning_;
  ResourceType leases_{.group = "coordination.k8s.io", .version = "v1", .resource = "leases"};
  bool leading_ = false;
  std::optional<Lease> observed_;
  TimePoint observed_at_;
  std::string last_warning_;
  Handle activity_;
  Handle patience_;
  Handle deadline_;
};

}  // namespace nsctl::kube
