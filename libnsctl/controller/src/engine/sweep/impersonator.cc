#include "engine/sweep/impersonator.h"

#include <fmt/format.h>

#include <array>

#include "kube/admission_rule.h"
#include "kube/list.h"
#include "policy/fence.h"

namespace nsctl::controller {
namespace {

// Rights change.
constexpr Duration kReviewInterval = std::chrono::minutes(10);
constexpr Duration kReviewAfterTrouble = std::chrono::seconds(2);
constexpr Backoff kAskBackoff{.base = std::chrono::milliseconds(50),
                              .max = std::chrono::seconds(1)};
constexpr Duration kAskPatience = std::chrono::seconds(3);

// Nothing serves this path. An administrator gets 404, and anyone else a refusal that names them.
constexpr const char* kWhoAmI = "/nsctl/whoami";

constexpr std::array kJudges = {"validatingwebhookconfigurations", "mutatingwebhookconfigurations",
                                "validatingadmissionpolicies"};

// It says nothing of who is asking, or of what they may do.
bool IsPassingTrouble(const absl::Status& status) {
  return !status.ok() && !absl::IsPermissionDenied(status) && !absl::IsNotFound(status) &&
         !absl::IsInvalidArgument(status);
}

bool JudgesDeletes(const kube::Json& judge) {
  return kube::CoversNamespaced(kube::ItemsAt(judge, "/spec/matchConstraints/resourceRules"),
                                "DELETE") ||
         std::ranges::any_of(kube::ItemsAt(judge, "/webhooks"), [](const kube::Json& webhook) {
           return kube::CoversNamespaced(kube::ItemsAt(webhook, "/rules"), "DELETE");
         });
}

}  // namespace

std::string UserRefusedIn(std::string_view message) {
  constexpr std::string_view kBefore = "forbidden: User \"";
  const std::size_t begin = message.find(kBefore);
  if (begin == std::string_view::npos) return {};
  message.remove_prefix(begin + kBefore.size());
  return std::string(message.substr(0, message.find("\" cannot ")));
}

Handle Impersonator::Await(Done<> done) {
  if (clock_.Now() >= review_at_) Review();
  if (!known_) return awaiting_answer_.Add(TimePoint::min(), std::move(done));
  return clock_.Schedule(Duration::zero(), [done = std::move(done)]() mutable { done(); });
}

Handle Impersonator::AwaitConsent(Done<> done) {
  if (known_ && objection_.empty()) return Await(std::move(done));
  if (clock_.Now() >= review_at_) Review();
  return awaiting_consent_.Add(TimePoint::min(), std::move(done));
}

void Impersonator::Review() {
  review_at_ = TimePoint::max();
  troubled_ = false;
  AskWhoItIs(clock_.Now(), 0);
}

// A gateway may drop the header that asks to impersonate, so only the answer shows that it worked.
void Impersonator::AskWhoItIs(TimePoint began, int failures) {
  Get(kWhoAmI, acts_as_stock_ ? policy::kStockAccount : "",
      [this, began, failures](const kube::Reply& reply) {
        if (IsPassingTrouble(reply.status) && clock_.Now() - began < kAskPatience) {
          activity_ = clock_.Schedule(kAskBackoff.After(failures, /*random=*/0),
                                      [this, began, failures] { AskWhoItIs(began, failures + 1); });
          return;
        }
        troubled_ = IsPassingTrouble(reply.status);
        if (troubled_ && known_ && objection_.empty()) return Conclude(user_);
        const std::string message = MessageOf(reply.status);
        const std::string user = UserRefusedIn(message);
        if (acts_as_stock_ && user == policy::kStockAccount &&
            message.find("cannot impersonate") == std::string::npos) {
          return CheckStocksRights();
        }
        // Someone gave that account its rights in order to run nsctl.
        user.starts_with("system:serviceaccount:") ? Conclude("") : LookForStock();
      });
}

// Under another authorizer than RBAC, the account may have none.
void Impersonator::CheckStocksRights() {
  Get("/api/v1/namespaces/default/"
      "pods?limit=1&resourceVersion=0&fieldSelector=metadata.name%3Dnsctl",
      policy::kStockAccount, [this](const kube::Reply& reply) {
        absl::IsPermissionDenied(reply.status) ? LookForStock() : Conclude(policy::kStockAccount);
      });
}

// Without stock's service account, there may be no controller to leave the namespace to.
void Impersonator::LookForStock() {
  Get("/api/v1/namespaces/kube-system/serviceaccounts/namespace-controller", "",
      [this](const kube::Reply& reply) {
        kube::SaysObjectIsGone(reply) ? Conclude("") : LookForJudges(0);
      });
}

void Impersonator::LookForJudges(std::size_t kind) {
  if (kind == kJudges.size()) return Conclude("");
  const auto judge = std::make_shared<std::string>();
  activity_ = kube::ListAll(
      client_,
      {.path = fmt::format("/apis/admissionregistration.k8s.io/v1/{}", kJudges[kind]),
       .metadata_only = false,
       .priority = {Lane::kAhead}},
      [judge](const kube::ObjectMeta& meta, std::string_view json) {
        // nsctl's own policies let no administrator further than stock.
        if (!meta.name.starts_with("nsctl-") && JudgesDeletes(kube::ParseJson(json)))
          *judge = meta.name;
      },
      [this, kind, judge](const absl::StatusOr<kube::PageInfo>& page) {
        std::string risk;
        if (!judge->empty()) {
          risk = fmt::format("{}/{} may refuse that account what it lets this login delete",
                             kJudges[kind], *judge);
        } else if (IsPassingTrouble(page.status())) {
          troubled_ = true;
          risk = MessageOf(text::Cannot(fmt::format("list {}", kJudges[kind]), page.status()));
        } else {
          // A login that may not read them is no administrator.
          return LookForJudges(kind + 1);
        }
        Conclude("", fmt::format("this login {} act as kube-system/namespace-controller, and {}",
                                 acts_as_stock_ ? "cannot" : "is told not to", risk));
      });
}

void Impersonator::Conclude(std::string user, std::string objection) {
  if (!objection.empty() && objection != objection_) {
    observer_.OnWarning("leaving the sweep to the cluster's own controller: " + objection);
  }
  user_ = std::move(user);
  objection_ = std::move(objection);
  known_ = true;
  const Duration rest = troubled_ ? kReviewAfterTrouble : kReviewInterval;
  review_at_ = clock_.Now() + rest;
  activity_ = clock_.Schedule(rest, [this] {
    if (!awaiting_consent_.empty()) Review();
  });
  awaiting_answer_.Serve(clock_.Now());
  if (objection_.empty()) awaiting_consent_.Serve(clock_.Now());
}

void Impersonator::Get(std::string target, std::string as_user,
                       std::function<void(kube::Reply)> on_reply) {
  activity_ = client_.Send({.request = {.target = std::move(target), .as_user = std::move(as_user)},
                            .priority = {Lane::kAhead}},
                           std::move(on_reply));
}

}  // namespace nsctl::controller
