#include "core/identity.h"

#include "kube/list.h"

namespace nsctl::core {

kube::Gate IdentityCheck::GateFor(Job& job) {
  return [this, &job](kube::Verdict verdict) {
    const Duration window = context_.config.identity_window;
    // Starting halfway through the window keeps a burst from ever stalling.
    if (!listing_ && !ConfirmedWithin(job, window / 2) && ListIsCheaper()) ListTerminating();
    if (ConfirmedWithin(job, window)) {
      verdict(Expiry(job));
      return Handle();
    }
    if (!listing_) Get(job);
    const auto place = waiters_.insert(waiters_.end(), {&job, std::move(verdict)});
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

bool IdentityCheck::ListIsCheaper() const {
  // Only so many namespaces get their turn within one window.
  const std::int64_t askers = std::min<std::int64_t>(std::ssize(jobs_.by_name) - jobs_.blocked,
                                                     2 * context_.config.workers);
  const std::int64_t cost =
      1 + jobs_.namespaces_in_cluster / context_.config.sweep.objects_per_request;
  return cost < askers && context_.clock.Now() >= list_again_at_;
}

void IdentityCheck::ListTerminating() {
  listing_ = true;
  const TimePoint began = context_.clock.Now();
  list_ = kube::ListAll(
      context_.client,
      {.path = std::string(kube::kNamespacesPath),
       .metadata_only = false,
       .label_selector = context_.config.namespace_selector,
       .field_selector = "status.phase=Terminating",
       .lane = Lane::kUrgent},
      [this, began](const kube::ObjectMeta& meta, std::string_view json) {
        Job* const job = jobs_.Find(meta.name);
        if (job != nullptr && job->ref.uid == meta.uid && meta.terminating &&
            reader_.HasOurFinalizer(json)) {
          job->confirmed_at = std::max(began, job->confirmed_at.value_or(began));
        }
      },
      [this, began](absl::StatusOr<kube::PageInfo> page) {
        listing_ = false;
        const Duration window = context_.config.identity_window;
        const TimePoint now = context_.clock.Now();
        if (!page.ok() || now - began > window / 2) list_again_at_ = now + 5 * window;
        Answer([&](const Job& job) { return ConfirmedWithin(job, window); }, absl::OkStatus());
        for (const Waiter& waiter : waiters_) {
          if (!waiter.verdict) continue;
          // One that was deleted after the list began can share the next list.
          if (waiter.job->first_seen > began && ListIsCheaper()) return ListTerminating();
          Get(*waiter.job);
        }
      });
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
