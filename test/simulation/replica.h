// One nsctl: keeps it running, pauses and kills it now and then, and checks what it reports.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "nsctl/controller.h"
#include "simulation/pausable_connection.h"
#include "simulation/workload.h"

namespace nsctl::simulation {

class Replica final : public Observer {
 public:
  Replica(World& world, const Workload& workload, std::string name);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica() override { Kill(); }

  bool idle() const { return controller_ != nullptr && queued_.empty(); }
  // Whether it finalized that namespace, and has not since had cause to forget it.
  bool Remembers(const std::string& uid) const { return finalized_.contains(uid); }

  void OnLeadershipChanged(bool leading) override;
  void OnQueued(const NamespaceRef& ns) override;
  void OnBlocked(const Blocked& event) override;
  void OnFinished(const Finished& event) override;
  void OnOrphansFound(const OrphansFound& event) override;
  void OnRequestFinished(const RequestFinished& event) override;
  void OnWarning(const std::string& message) override;
  void OnStopped(const absl::Status& status) override;

 private:
  void Start();
  void Kill();
  void Crash();
  void Pause();
  const char* GroundsForFinalizing();

  World& world_;
  const Workload& workload_;
  const std::string name_;
  int starts_ = 0;
  // By UID.
  std::set<std::string> queued_;
  std::set<std::string> finalized_;
  std::shared_ptr<PausableConnection> process_;
  std::unique_ptr<Controller> controller_;
};

}  // namespace nsctl::simulation
