// Passes events on to the host's observer until the Controller is destroyed,
// which may happen on any thread, or inside an observer call.
#pragma once

#include <mutex>

#include "nsctl/observer.h"

namespace nsctl {

class ObserverLink final : public Observer {
 public:
  explicit ObserverLink(Observer* target) : target_(target) {}

  // Waits for a call in progress on another thread.
  void Cut() {
    const std::lock_guard lock(mutex_);
    target_ = nullptr;
    is_cut_ = true;
  }

  // For the host's other callbacks, which must end with the observer's.
  template <typename Function>
  void UnlessCut(const Function& call) {
    const std::lock_guard lock(mutex_);
    if (!is_cut_) call();
  }

  void OnSynced() override { Pass(&Observer::OnSynced); }
  void OnLeadershipChanged(bool leading) override { Pass(&Observer::OnLeadershipChanged, leading); }
  void OnQueued(const NamespaceRef& ns) override { Pass(&Observer::OnQueued, ns); }
  void OnPassStarted(const PassStarted& event) override { Pass(&Observer::OnPassStarted, event); }
  void OnBlocked(const Blocked& event) override { Pass(&Observer::OnBlocked, event); }
  void OnFinished(const Finished& event) override { Pass(&Observer::OnFinished, event); }
  void OnOrphansFound(const OrphansFound& event) override {
    Pass(&Observer::OnOrphansFound, event);
  }
  void OnRequestFinished(const RequestFinished& event) override {
    Pass(&Observer::OnRequestFinished, event);
  }
  void OnDiscoveryUsed(bool cache_hit) override { Pass(&Observer::OnDiscoveryUsed, cache_hit); }
  void OnWarning(const std::string& message) override { Pass(&Observer::OnWarning, message); }
  void OnSyncLost(const absl::Status& cause) override { Pass(&Observer::OnSyncLost, cause); }
  void OnTerminating(const Terminating& event) override { Pass(&Observer::OnTerminating, event); }
  void OnReceipt(const Receipt& receipt) override { Pass(&Observer::OnReceipt, receipt); }
  void OnFenceChecked(bool fenced) override { Pass(&Observer::OnFenceChecked, fenced); }
  void OnProgress(const NamespaceProgress& event) override { Pass(&Observer::OnProgress, event); }
  void OnStepAttempted(const StepAttempted& event) override {
    Pass(&Observer::OnStepAttempted, event);
  }
  void OnStopped(const absl::Status& status) override {
    Pass(&Observer::OnStopped, status);
    Cut();
  }

 private:
  template <typename Member, typename... Args>
  void Pass(Member member, const Args&... args) {
    const std::lock_guard lock(mutex_);
    if (target_ != nullptr) (target_->*member)(args...);
  }

  std::recursive_mutex mutex_;
  Observer* target_;
  bool is_cut_ = false;
};

}  // namespace nsctl
