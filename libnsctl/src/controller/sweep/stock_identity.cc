#include "controller/sweep/stock_identity.h"

#include "kube/fence.h"

namespace nsctl::controller {
namespace {

// Rights change.
constexpr Duration kReviewInterval = std::chrono::minutes(10);
constexpr Backoff kReviewBackoff{.base = std::chrono::milliseconds(50),
                                 .max = std::chrono::seconds(5)};
constexpr int kFailuresWorthAWarning = 5;

}  // namespace

Handle StockIdentity::Await(Done<> done) {
  if (clock_.Now() >= review_at_) Review();
  if (!known_) return waiters_.Add(TimePoint::min(), std::move(done));
  return clock_.Schedule(Duration::zero(), [done = std::move(done)]() mutable { done(); });
}

void StockIdentity::Review() {
  review_at_ = TimePoint::max();
  Ask({"impersonate", "", "serviceaccounts", "", "kube-system", "namespace-controller"}, "",
      [this] {
        // Under another authorizer than RBAC, the account may have no rights.
        Ask({"deletecollection", "*", "*"}, kube::kStockAccount,
            [this] { Conclude(kube::kStockAccount); });
      });
}

void StockIdentity::Ask(const kube::Access& access, std::string as_user,
                        std::function<void()> allowed) {
  kube::Call call = kube::AccessReview(access);
  call.request.as_user = std::move(as_user);
  call.priority = {Lane::kAhead};
  activity_ =
      client_.Send(std::move(call), [this, allowed = std::move(allowed)](const kube::Reply& reply) {
        const absl::Status& status = reply.status;
        if (status.ok()) {
          const kube::Json review = kube::ParseJson(reply.body);
          const kube::Json* answer = kube::Find(review, "/status/allowed");
          return answer != nullptr && *answer == true ? allowed() : Conclude("");
        }
        const bool is_final = reply.head.status / 100 == 4 && !absl::IsUnauthenticated(status) &&
                              !absl::IsResourceExhausted(status);
        if (is_final) return Conclude("");
        if (++failures_ == kFailuresWorthAWarning) {
          observer_.OnWarning("cannot ask whom to delete as: " + MessageOf(status) + "; retrying");
        }
        activity_ =
            clock_.Schedule(kReviewBackoff.After(failures_, /*random=*/0), [this] { Review(); });
      });
}

void StockIdentity::Conclude(std::string user) {
  user_ = std::move(user);
  known_ = true;
  failures_ = 0;
  review_at_ = clock_.Now() + kReviewInterval;
  waiters_.Serve(clock_.Now());
}

}  // namespace nsctl::controller
