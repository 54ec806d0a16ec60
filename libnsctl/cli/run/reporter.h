// Turns a controller's events into log lines, and passes them on to the metrics.
#pragma once

#include <functional>

#include "log.h"
#include "nsctl/observer.h"

namespace nsctl::cli {

class Reporter final : public Observer {
 public:
  Reporter(Log& log, Observer& metrics, std::function<void()> on_stopped)
      : log_(log), metrics_(metrics), on_stopped_(std::move(on_stopped)) {}

  void OnSynced() override;
  void OnSyncLost(const absl::Status& cause) override;
  void OnLeadershipChanged(bool leading) override;
  void OnQueued(const NamespaceRef& ns) override;
  void OnPassStarted(const PassStarted& event) override;
  void OnBlocked(const Blocked& event) override;
  void OnFinished(const Finished& event) override;
  void OnOrphansFound(const OrphansFound& event) override;
  void OnRequestFinished(const RequestFinished& event) override;
  void OnDiscoveryUsed(bool cache_hit) override;
  void OnWarning(const std::string& message) override;
  void OnStopped(const absl::Status& status) override;

 private:
  Log& log_;
  Observer& metrics_;
  std::function<void()> on_stopped_;
};

}  // namespace nsctl::cli
