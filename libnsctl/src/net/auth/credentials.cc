#include "net/auth/credentials.h"

#include "net/auth/exec_plugin.h"

namespace nsctl::auth {
namespace {

// The kubelet replaces a projected token minutes before it expires.
constexpr Duration kTokenFileLifetime = std::chrono::seconds(50);

// A failure answers for this long, so that a queue of requests does not run a
// broken plugin once each.
constexpr Duration kFailureLifetime = std::chrono::seconds(1);

}  // namespace

absl::StatusOr<std::shared_ptr<Credentials>> Credentials::For(const ClusterConfig& cluster,
                                                              std::shared_ptr<Clock> clock) {
  const absl::StatusOr<std::string> fixed = CleanToken(cluster.bearer_token);
  if (!fixed.ok()) return fixed.status();
  auto credentials = std::make_shared<Credentials>(std::move(clock));
  credentials->current_ = std::make_shared<Credential>(Credential{.token = *fixed});

  if (!cluster.bearer_token_file.empty()) {
    credentials->reread_after_ = kTokenFileLifetime;
    credentials->source_ =
        [path = cluster.bearer_token_file](const std::stop_token&) -> absl::StatusOr<Credential> {
      absl::StatusOr<std::string> token = ReadTokenFile(path);
      if (!token.ok()) return token.status();
      return Credential{.token = *std::move(token)};
    };
  } else if (cluster.exec && fixed->empty() && cluster.client_certificate_pem.empty()) {
    if (absl::Status status = ValidateExecPlugin(*cluster.exec); !status.ok()) return status;
    credentials->source_ = [cluster](const std::stop_token& stop) {
      return RunExecPlugin(cluster, stop);
    };
  }
  credentials->stale_ = credentials->source_ != nullptr;
  return credentials;
}

std::shared_ptr<const Credential> Credentials::Current() const {
  if (stale_ || (reread_after_ && clock_->Now() - fetched_at_ >= *reread_after_) ||
      (current_->expires && clock_->WallNow() >= *current_->expires)) {
    return nullptr;
  }
  return current_;
}

Handle Credentials::Renew(std::function<void(const Result&)> done) {
  if (!failure_.ok() && clock_->Now() - fetched_at_ < kFailureLifetime) {
    return clock_->Schedule(Duration::zero(),
                            [done = std::move(done), failure = failure_] { done(failure); });
  }
  if (!fetcher_.joinable()) {
    fetcher_ = std::jthread(
        [source = source_, clock = clock_, weak = weak_from_this()](const std::stop_token& stop) {
          clock->Post([weak, fetched = source(stop)]() mutable {
            if (const auto self = weak.lock()) self->OnFetched(std::move(fetched));
          });
        });
  }
  const std::uint64_t id = next_waiter_++;
  waiters_.emplace(id, std::move(done));
  return Handle([self = shared_from_this(), id] { self->waiters_.erase(id); });
}

void Credentials::Reject(const std::shared_ptr<const Credential>& credential) {
  if (source_ && credential == current_) stale_ = true;
}

void Credentials::OnFetched(absl::StatusOr<Credential> fetched) {
  fetcher_.join();
  fetched_at_ = clock_->Now();
  const bool keeps_last = reread_after_ && !current_->token.empty();
  failure_ = keeps_last ? absl::OkStatus() : fetched.status();
  stale_ = !failure_.ok();
  if (fetched.ok()) current_ = std::make_shared<Credential>(*std::move(fetched));

  const Result result = failure_.ok() ? Result(current_) : Result(failure_);
  // A callback may cancel other waiters, or add some for the next renewal.
  const std::uint64_t end = next_waiter_;
  while (!waiters_.empty() && waiters_.begin()->first < end) {
    waiters_.extract(waiters_.begin()).mapped()(result);
  }
}

}  // namespace nsctl::auth
