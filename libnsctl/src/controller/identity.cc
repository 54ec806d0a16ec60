#include "controller/identity.h"

#include <fmt/format.h>

#include <set>

#include "kube/list.h"

namespace nsctl::core {
namespace {

// Encoded, these keep a request line under the 8 KiB that proxies allow.
constexpr int kMaxNames = 250;
constexpr std::size_t kMaxNameBytes = 6000;
// For the apiserver, passing over this many objects costs as much as returning one.
constexpr std::int64_t kSkippedPerReturned = 10;
// Of one namespace.
constexpr double kTypicalDeletes = 8;
constexpr Duration kUnnamedSpell = std::chrono::minutes(5);

}  // namespace

kube::Gate IdentityCheck::GateFor(Job& job, const Lineup& lineup) {
  return [this, &job, &lineup](kube::Verdict verdict) {
    const Duration window = context_.config.identity_window;
    // Starting halfway through the window, the list is back before anyone has to wait for it.
    const bool lists = !listing_ && !ConfirmedWithin(job, window / 2) && ListIsCheaper(lineup);
    if (lists) List(job, lineup);
    if (ConfirmedWithin(job, window)) {
      verdict(Expiry(job));
      return Handle();
    }
    if (!listing_) Get(job);
    const auto place = waiters_.insert(waiters_.end(), {&job, &lineup, lists, std::move(verdict)});
    return Handle([this, place] { waiters_.erase(place); });
  };
}

TimePoint IdentityCheck::Expiry(const Job& job) const {
  return job.confirmed_at.value_or(TimePoint::min()) + context_.config.identity_window;
}

bool IdentityCheck::ConfirmedWithin(const Job& job, Duration window) const {
  return job.confirmed_at && *job.confirmed_at >= trusted_from_ &&
         context_.clock.Now() - *job.confirmed_at <= window;
}

int IdentityCheck::NamesPerList() const {
  return std::min(kMaxNames, context_.config.client.page_size);
}

bool IdentityCheck::ListsByName() const {
  return std::ssize(jobs_.by_name) > NamesPerList() && context_.clock.Now() >= name_again_at_;
}

bool IdentityCheck::ListIsCheaper(const Lineup& lineup) const {
  if (context_.clock.Now() < list_again_at_) return false;
  const ControllerConfig& config = context_.config;
  const std::int64_t scan = jobs_.namespaces_in_cluster / config.sweep.objects_per_request;
  // Only so many namespaces get their turn before the next list.
  if (ListsByName()) {
    const auto turns = static_cast<std::int64_t>(
        std::min<double>(NamesPerList(), config.client.qps / kTypicalDeletes));
    return 1 + scan / kSkippedPerReturned < std::min<std::int64_t>(std::ssize(lineup), turns);
  }
  return 1 + scan < std::min<std::int64_t>(std::ssize(jobs_.by_name) - jobs_.blocked,
                                           std::int64_t{2} * config.workers);
}

// It only narrows the reply, whose UIDs are what confirms a job.
std::string IdentityCheck::NameSelector(const Job& asker, const Lineup& lineup) const {
  std::set<std::string_view> names;
  std::size_t bytes = 0;
  const auto add = [&](std::string_view name) {
    if (std::ssize(names) == NamesPerList() || bytes > kMaxNameBytes) return false;
    if (names.insert(name).second) bytes += name.size();
    return true;
  };
  add(asker.ref.name);
  for (const Waiter& waiter : waiters_) add(waiter.job->ref.name);
  for (const std::string& name : lineup) {
    if (!add(name)) break;
  }
  return fmt::format("kubernetes.io/metadata.name in ({})", fmt::join(names, ","));
}

void IdentityCheck::List(const Job& asker, const Lineup& lineup) {
  listing_ = true;
  for (Waiter& waiter : waiters_) waiter.listed = true;
  const TimePoint began = context_.clock.Now();
  const bool by_name = ListsByName();
  std::string selector = context_.config.namespace_selector;
  if (by_name) selector += (selector.empty() ? "" : ",") + NameSelector(asker, lineup);
  const auto found_any = std::make_shared<bool>(false);
  list_ = kube::ListAll(
      context_.client,
      {.path = std::string(kube::kNamespacesPath),
       .metadata_only = false,
       .label_selector = std::move(selector),
       .field_selector = "status.phase=Terminating",
       .lane = Lane::kUrgent},
      [this, began, found_any](const kube::ObjectMeta& meta, std::string_view json) {
        *found_any = true;
        Job* const job = jobs_.Find(meta.name);
        if (job != nullptr && job->ref.uid == meta.uid && meta.terminating &&
            reader_.HasOurFinalizer(json)) {
          job->confirmed_at = std::max(began, job->confirmed_at.value_or(began));
          if (job->pass && job->object.json().empty()) job->object.Remember(json);
        }
      },
      [this, began, by_name, found_any](absl::StatusOr<kube::PageInfo> page) {
        if (by_name && !*found_any) name_again_at_ = began + kUnnamedSpell;
        OnListed(began, page.ok());
      });
}

void IdentityCheck::OnListed(TimePoint began, bool succeeded) {
  listing_ = false;
  const Duration window = context_.config.identity_window;
  const TimePoint now = context_.clock.Now();
  if (!succeeded || now - began > window / 2) {
    list_again_at_ = now + 10 * std::max(now - began, window / 2);
  }
  Answer([&](const Job& job) { return ConfirmedWithin(job, window); }, absl::OkStatus());
  for (const Waiter& waiter : waiters_) {
    if (waiter.verdict && waiter.listed) Get(*waiter.job);
  }
  // Those that came after the list began can share the next one.
  for (const Waiter& waiter : waiters_) {
    if (!waiter.verdict || waiter.listed || gets_.contains(waiter.job->ref.uid)) continue;
    if (ListIsCheaper(*waiter.lineup)) return List(*waiter.job, *waiter.lineup);
    Get(*waiter.job);
  }
}

void IdentityCheck::Get(const Job& job) {
  if (gets_.contains(job.ref.uid)) return;
  // Timed from the send, so that a wait for the rate limiter does not age it.
  auto began = std::make_shared<TimePoint>();
  kube::Call call{.request = {.target = kube::NamespacePath(job.ref.name)},
                  .lane = Lane::kUrgent,
                  .gate = [this, began](const kube::Verdict& verdict) {
                    *began = context_.clock.Now();
                    verdict(TimePoint::max());
                    return Handle();
                  }};
  gets_[job.ref.uid] = context_.client.Send(
      std::move(call),
      [this, ref = job.ref, began](kube::Reply reply) { OnGot(ref, *began, reply); });
}

void IdentityCheck::OnGot(const NamespaceRef& ref, TimePoint began, const kube::Reply& reply) {
  gets_.erase(ref.uid);
  Job* const job = jobs_.Find(ref.name);
  if (job == nullptr || job->ref.uid != ref.uid) return;
  const auto meta = reply.status.ok() ? reader_.Object(reply.body) : reply.status;
  if (kube::SaysObjectIsGone(reply) ||
      (meta.ok() && (meta->uid != ref.uid || !reader_.HasOurFinalizer(reply.body)))) {
    return on_gone_(*job);
  }

  std::string problem = MessageOf(meta.status());
  if (meta.ok() && meta->terminating) {
    job->confirmed_at = began;
    if (job->pass) job->object.Remember(reply.body);
    if (began < trusted_from_) return Get(*job);
    if (!ConfirmedWithin(*job, context_.config.identity_window)) {
      problem = "reading it took longer than identity_window";
    }
  } else if (meta.ok()) {
    problem = "it has no deletionTimestamp";
  }
  Answer([job](const Job& other) { return &other == job; },
         problem.empty() ? absl::OkStatus()
                         : absl::UnavailableError(
                               "cannot confirm that the namespace is terminating: " + problem));
}

void IdentityCheck::Answer(const std::function<bool(const Job&)>& applies,
                           const absl::Status& outcome) {
  // A verdict can remove any waiter, so each search starts over.
  for (;;) {
    const auto next = std::ranges::find_if(
        waiters_, [&](const Waiter& waiter) { return waiter.verdict && applies(*waiter.job); });
    if (next == waiters_.end()) return;
    Complete(next->verdict, outcome.ok() ? absl::StatusOr<TimePoint>(Expiry(*next->job)) : outcome);
  }
}

}  // namespace nsctl::core
