// Decides which user nsctl deletes content as. An admission policy that exempts administrators
// would let nsctl delete what the stock controller may not, so nsctl impersonates stock's service
// account where it can. Where it cannot, and a webhook or policy covers deletes, a person's login
// leaves the deleting to the cluster's own controller.
//
// It finds that out by reads alone, which no webhook can refuse.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/context.h"
#include "engine/waiters.h"

namespace nsctl::controller {

// The user that the authorizer's refusal names, if `message` contains one.
std::string UserRefusedIn(std::string_view message);

// Must outlive the Handles that it returns.
class Impersonator {
 public:
  // A test cluster has no stock controller to match, and needs more rights than that has.
  Impersonator(kube::ApiClient& client, Observer& observer, const ControllerConfig& config)
      : client_(client),
        observer_(observer),
        acts_as_stock_(config.act_as_stock),
        known_(config.test_cluster || config.observe) {}

  // `done` runs, never before this returns, once the two below are known.
  Handle Await(Done<> done);
  // The same, but not while there is an objection.
  Handle AwaitConsent(Done<> done);

  // For Request::as_user; empty if writes go as the login itself.
  const std::string& user() const { return user_; }
  // Why this login must delete no content; empty if it may.
  const std::string& objection() const { return objection_; }

 private:
  void Review();
  void AskWhoItIs(TimePoint began, int failures);
  void CheckStocksRights();
  void LookForStock();
  void LookForJudges(std::size_t kind);
  void Conclude(std::string user, std::string objection = {});
  void Get(std::string target, std::string as_user, std::function<void(kube::Reply)> on_reply);

  kube::ApiClient& client_;
  Clock& clock_ = client_.clock();
  Observer& observer_;
  const bool acts_as_stock_;
  Waiters<> awaiting_answer_;
  Waiters<> awaiting_consent_;
  std::string user_;
  std::string objection_;
  bool known_;
  // TimePoint::max() while a review is under way.
  TimePoint review_at_ = known_ ? TimePoint::max() : TimePoint::min();
  // A request of this review failed in a way that may pass.
  bool troubled_ = false;
  Handle activity_;
};

}  // namespace nsctl::controller
