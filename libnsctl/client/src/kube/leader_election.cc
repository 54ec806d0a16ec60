#include "kube/leader_election.h"

#include <fmt/format.h>

#include "base/backoff.h"
#include "base/status.h"

namespace nsctl::kube {

LeaderElection::LeaderElection(ApiClient& client, const LeaderElectionConfig& config,
                               std::mt19937_64& random, std::function<void(bool)> on_change,
                               std::function<void(const std::string&)> on_warning)
    : client_(client),
      config_(config),
      random_(random),
      on_change_(std::move(on_change)),
      on_warning_(std::move(on_warning)) {
  Attempt();
}

// A hung request is given up early enough for another try before the deadline.
void LeaderElection::Send(Call call, std::function<void(Reply)> on_reply) {
  call.priority = {Lane::kUrgent};
  patience_ = clock_.Schedule(config_.renew_deadline / 2, [this, on_reply] {
    activity_.Reset();
    on_reply({.status = absl::DeadlineExceededError("no reply in time")});
  });
  activity_ = client_.Send(std::move(call), [this, on_reply](Reply reply) {
    patience_.Reset();
    on_reply(std::move(reply));
  });
}

void LeaderElection::Attempt() {
  Send({.request = {.target = leases_.ObjectPath(config_.lease_namespace, config_.lease_name)}},
       [this](Reply reply) { OnRead(reply); });
}

void LeaderElection::OnRead(const Reply& reply) {
  const TimePoint now = clock_.Now();
  // If the lease was deleted under another holder, that holder may still be at work.
  absl::StatusOr<Lease> lease = Lease::Named(config_.lease_name);
  if (!SaysObjectIsGone(reply)) {
    lease = reply.status.ok() ? Lease::Parse(reply.body) : reply.status;
    if (!lease.ok()) return Fail(lease.status());
    if (!observed_ || !observed_->SameRecordAs(*lease)) observed_at_ = now;
    observed_ = *lease;
  }
  if (observed_ && !observed_->holder().empty() && observed_->holder() != config_.identity) {
    SetLeading(false);
    if (now - observed_at_ < observed_->duration()) return AttemptLater();
  }
  Claim(*std::move(lease));
}

void LeaderElection::Claim(Lease lease) {
  const bool create = !lease.stored();
  lease.Claim(config_.identity, config_.lease_duration, clock_.WallNow());
  // Counted from before the write: no rival can have seen it any earlier.
  const TimePoint leads_until = clock_.Now() + config_.renew_deadline;
  Send({.request = {.method = create ? Method::kPost : Method::kPut,
                    .target = create
                                  ? leases_.CollectionPath(config_.lease_namespace)
                                  : leases_.ObjectPath(config_.lease_namespace, config_.lease_name),
                    .body = lease.Serialize()},
        .verb = create ? "create" : "update"},
       [this, leads_until](Reply reply) {
         auto written = reply.status.ok() ? Lease::Parse(reply.body) : reply.status;
         if (!written.ok()) return Fail(written.status());
         observed_ = *std::move(written);
         last_warning_.clear();
         client_.SetLeaseDeadline(leads_until);
         deadline_ = clock_.Schedule(std::max(leads_until - clock_.Now(), Duration::zero()),
                                     [this] { SetLeading(false); });
         AttemptLater();
         SetLeading(true);
       });
}

void LeaderElection::Fail(const absl::Status& cause) {
  std::string warning =
      fmt::format("cannot use the lease {}/{}: {}; retrying", config_.lease_namespace,
                  config_.lease_name, text::MessageOf(cause));
  // A conflict only means that a rival was quicker.
  if (!absl::IsAborted(cause) && warning != last_warning_) on_warning_(warning);
  last_warning_ = std::move(warning);
  AttemptLater();
}

void LeaderElection::AttemptLater() {
  const Duration period = config_.retry_period;
  const Duration wait = leading_ || (observed_ && observed_->holder() == config_.identity)
                            ? period
                            : Backoff{2 * period, 2 * period}.After(0, random_());
  activity_ = clock_.Schedule(wait, [this] { Attempt(); });
}

void LeaderElection::SetLeading(bool leading) {
  if (std::exchange(leading_, leading) != leading) on_change_(leading);
}

void LeaderElection::Resign(std::function<void()> done) {
  deadline_.Reset();
  patience_.Reset();
  if (!leading_) {
    activity_ = clock_.Schedule(Duration::zero(), std::move(done));
    return;
  }
  SetLeading(false);
  // Read first: a renewal may have landed whose reply we did not wait for.
  const std::string path = leases_.ObjectPath(config_.lease_namespace, config_.lease_name);
  Send({.request = {.target = path}}, [this, path, done](Reply reply) {
    auto lease = reply.status.ok() ? Lease::Parse(reply.body) : reply.status;
    if (!lease.ok() || lease->holder() != config_.identity) return done();
    lease->Release(clock_.WallNow());
    Send({.request = {.method = Method::kPut, .target = path, .body = lease->Serialize()},
          .verb = "update"},
         [done](const Reply&) { done(); });
  });
}

}  // namespace nsctl::kube
