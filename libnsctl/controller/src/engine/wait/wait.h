// What one blocked namespace waits for. It gathers the facts that policy/wake.h decides on.
#pragma once

#include <map>
#include <string>

#include "engine/wait/blocker_monitor.h"
#include "engine/wait/dead_api_poll.h"
#include "policy/pass_state.h"
#include "policy/wake.h"

namespace nsctl::controller {

class Wait {
 public:
  // `on_wake` proposes an earlier pass.
  Wait(Context& context, BlockerMonitor& monitor, DeadApiPoll& dead_apis, const std::string& ns,
       Notify<const policy::Wake&> on_wake)
      : context_(context),
        monitor_(monitor),
        dead_apis_(dead_apis),
        ns_(ns),
        on_wake_(std::move(on_wake)) {}

  // Takes what a pass found. Returns when to try again, and the reason, message and
  // count of objects to report.
  std::pair<policy::Wake, Blocked> Renew(const policy::Findings& findings,
                                         const absl::Status& write_error);
  void OnPassStarted();

  const policy::RecheckScope& scope() const { return scope_; }
  // A request failed, for another cause than a dead API.
  bool is_for_a_failure() const { return is_for_a_failure_; }

 private:
  struct Followed {
    TypeRef type;
    BlockerMonitor::Subscription subscription;
    // Stands in for a lost watch until the next pass, which may be a long backoff away.
    Handle poll;
    // As the last pass counted them, and as have been seen to go since it began.
    std::int64_t objects = 0;
    std::int64_t removed = 0;
  };

  void Follow(const policy::Findings& findings);
  void OnNews(Followed& followed, BlockerMonitor::News news);
  bool LastBlockerIsGone() const;
  Backoff backoff() const { return {context_.config.backoff.base, context_.config.backoff.max}; }

  Context& context_;
  BlockerMonitor& monitor_;
  DeadApiPoll& dead_apis_;
  const std::string& ns_;
  Notify<const policy::Wake&> on_wake_;

  policy::RecheckScope scope_;
  policy::WaitFacts facts_;
  bool is_for_a_failure_ = false;
  std::string message_;
  // By type.
  std::map<std::string, Followed> followed_;
  Handle dead_api_subscription_;
};

}  // namespace nsctl::controller
