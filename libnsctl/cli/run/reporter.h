// Turns a controller's events into log lines, and asks the process to stop with it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "log.h"
#include "nsctl/observer.h"

namespace nsctl::cli {

class Reporter final : public Observer {
 public:
  // `on_contact` is called after each event that may make the controller ready.
  Reporter(Log& log, std::function<void()> on_contact)
      : log_(log), on_contact_(std::move(on_contact)) {}

  void OnSynced() override;
  void OnLeadershipChanged(bool leading) override;
  void OnQueued(const NamespaceRef& ns) override;
  void OnPassStarted(const PassStarted& event) override;
  void OnBlocked(const Blocked& event) override;
  void OnFinished(const Finished& event) override;
  void OnTerminating(const Terminating& event) override;
  void OnReceipt(const Receipt& receipt) override;
  void OnOrphansFound(const OrphansFound& event) override;
  void OnRequestFinished(const RequestFinished& event) override;
  void OnWarning(const std::string& message) override;
  void OnStopped(const absl::Status& status) override;

 private:
  struct Present {
    // Its line waits for the receipt, which is moments away unless a finalizer of its own keeps it.
    std::optional<Finished> finished;
    bool is_kept = false;
  };

  void WriteFinished(const Finished& event, const boost::json::object& receipt = {});

  Log& log_;
  std::function<void()> on_contact_;
  // By UID.
  std::map<std::string, Present> present_;
};

}  // namespace nsctl::cli
