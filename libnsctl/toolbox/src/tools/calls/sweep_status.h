// What the controller of a DeleteNamespaces has reported.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "nsctl/observer.h"

namespace nsctl::tools {

class SweepStatus final : public Observer {
 public:
  struct Objects {
    std::int64_t gone = 0;
    std::int64_t left = 0;
  };

  // `on_warning` may be null. `on_sync` runs when namespaces have been listed, or could not be.
  SweepStatus(std::function<void(const std::string&)> on_warning, std::function<void()> on_sync)
      : on_warning_(std::move(on_warning)), on_sync_(std::move(on_sync)) {}

  // OK unless it may not list namespaces, and so sweeps nothing.
  const absl::Status& refusal() const { return refusal_; }
  // By UID: the last pass of each namespace that has to wait.
  const std::map<std::string, Blocked>& blocked() const { return blocked_; }
  // Over all namespaces.
  const Objects& objects() const { return objects_; }
  std::string WhatIsAwaited(const std::string& uid) const;
  // It has been taken on, and is neither blocked nor finished.
  bool IsAtWork(const std::string& uid) const;
  // Known once it is finished.
  bool WasProvenEmpty(const std::string& uid) const { return proven_empty_.contains(uid); }

  void OnWarning(const std::string& message) override;

 private:
  void OnSynced() override;
  void OnSyncLost(const absl::Status& cause) override;
  void OnQueued(const NamespaceRef& ns) override { queued_.insert(ns.uid); }
  void OnPassStarted(const PassStarted& event) override { begun_.insert(event.ns.uid); }
  void OnBlocked(const Blocked& event) override;
  void OnFinished(const Finished& event) override;
  void OnProgress(const NamespaceProgress& event) override;

  const std::function<void(const std::string&)> on_warning_;
  const std::function<void()> on_sync_;
  bool synced_ = false;
  bool warned_of_rights_ = false;
  bool warned_of_stock_ = false;
  absl::Status refusal_;
  std::map<std::string, Blocked> blocked_;
  Objects objects_;
  // By UID.
  std::map<std::string, Objects> objects_of_;
  std::set<std::string> queued_;
  std::set<std::string> begun_;
  std::set<std::string> finished_;
  std::set<std::string> proven_empty_;
};

}  // namespace nsctl::tools
