// Makes the sweep's writes as the stock controller's account, where this login may impersonate it.
// An admission policy that lets administrators through would otherwise let nsctl delete what the
// stock controller is refused.
#pragma once

#include <string>

#include "controller/context.h"
#include "controller/waiters.h"
#include "kube/access_review.h"

namespace nsctl::controller {

// Must outlive the Handles that it returns.
class StockIdentity {
 public:
  // A test cluster has no stock controller to match, and needs more rights than that has.
  StockIdentity(kube::ApiClient& client, Observer& observer, bool test_cluster)
      : client_(client), observer_(observer), known_(test_cluster) {}

  // `done` runs, never before this returns, once the apiserver has said whom to write as.
  Handle Await(Done<> done);

  // For Request::as_user; empty if writes go as the login itself.
  const std::string& user() const { return user_; }

 private:
  void Review();
  // Calls `allowed`, or else ends the review.
  void Ask(const kube::Access& access, std::string as_user, std::function<void()> allowed);
  void Conclude(std::string user);

  kube::ApiClient& client_;
  Clock& clock_ = client_.clock();
  Observer& observer_;
  Waiters<> waiters_;
  std::string user_;
  bool known_;
  // TimePoint::max() while a review is under way.
  TimePoint review_at_ = known_ ? TimePoint::max() : TimePoint::min();
  int failures_ = 0;
  Handle activity_;
};

}  // namespace nsctl::controller
