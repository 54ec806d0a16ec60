// A Controller that works on a few UIDs, on a command's own connection, and what it has reported.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "nsctl/controller.h"
#include "nsctl/delete.h"
#include "tools/blocking_client.h"

namespace nsctl::tools {

// The authorizer's wording, which goes on: "job" cannot list resource "pods" in API group "".
inline constexpr const char* kRbacRefusal = "is forbidden: User ";

// It makes progress whenever the client waits.
class Sweeper final : private Observer {
 public:
  Sweeper(BlockingClient& client, const DeleteOptions& options)
      : client_(client), options_(options) {}
  Sweeper(const Sweeper&) = delete;
  Sweeper& operator=(const Sweeper&) = delete;
  ~Sweeper() override { Stop(); }

  // Returns once the controller watches, so that it sees the deletions in order, or has failed to.
  // Without the right to list namespaces it warns, and sweeps nothing.
  absl::Status Start(const std::vector<NamespaceRef>& namespaces);

  // Why the controller gave up, if it has.
  absl::Status failure() const { return stopped_.value_or(absl::OkStatus()); }
  bool running() const { return controller_ != nullptr; }

  // By UID: the last pass of each namespace that has to wait.
  const std::map<std::string, Blocked>& blocked() const { return blocked_; }
  bool HasBegun(const std::string& uid) const { return begun_.contains(uid); }
  bool HasFinished(const std::string& uid) const { return finished_.contains(uid); }
  std::size_t finished() const { return finished_.size(); }

 private:
  void Stop();

  void OnSynced() override { synced_ = true; }
  void OnSyncLost(const absl::Status& cause) override { sync_failure_ = cause; }
  void OnStopped(const absl::Status& status) override { stopped_ = status; }
  void OnPassStarted(const PassStarted& event) override { begun_.insert(event.ns.uid); }
  void OnBlocked(const Blocked& event) override;
  void OnFinished(const Finished& event) override;
  void OnWarning(const std::string& message) override;

  bool MayNotList() const { return !synced_ && absl::IsPermissionDenied(sync_failure_); }

  BlockingClient& client_;
  const DeleteOptions& options_;
  std::unique_ptr<Controller> controller_;
  bool synced_ = false;
  bool warned_of_rights_ = false;
  bool warned_of_stock_ = false;
  absl::Status sync_failure_;
  std::optional<absl::Status> stopped_;
  std::map<std::string, Blocked> blocked_;
  std::set<std::string> begun_;
  std::set<std::string> finished_;
};

}  // namespace nsctl::tools
