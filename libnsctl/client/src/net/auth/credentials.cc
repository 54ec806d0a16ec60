#include "net/auth/credentials.h"

#include "base/file.h"
#include "net/auth/exec_plugin.h"
#include "net/http/tls.h"

namespace nsctl::auth {
namespace {

// Tokens and certificates are replaced minutes before they expire.
constexpr Duration kFileLifetime = std::chrono::seconds(50);

// A failure answers for this long, so that a queue of requests does not run a
// broken plugin once each.
constexpr Duration kFailureLifetime = std::chrono::seconds(1);

// A pair that is unreadable or only half replaced leaves `credential` as it is.
void RereadCertificate(const ClusterConfig& cluster, Credential& credential) {
  const auto certificate =
      text::ReadSmallFile(cluster.client_certificate_file, kMaxCredentialBytes);
  const auto key = text::ReadSmallFile(cluster.client_key_file, kMaxCredentialBytes);
  if (!certificate.ok() || !key.ok() || certificate->empty() ||
      !http::MakeTlsContext({.certificate_pem = *certificate, .key_pem = *key, .verify = false})
           .ok()) {
    return;
  }
  credential.certificate_pem = *certificate;
  credential.key_pem = *key;
}

// A host may have loaded a kubeconfig and then put another login in place of its certificate.
bool CertificateIsFromFiles(const ClusterConfig& cluster) {
  Credential stored;
  RereadCertificate(cluster, stored);
  return !stored.certificate_pem.empty() &&
         stored.certificate_pem == cluster.client_certificate_pem;
}

absl::StatusOr<Credential> RereadFiles(const ClusterConfig& cluster, Credential credential) {
  if (!credential.certificate_pem.empty()) RereadCertificate(cluster, credential);
  if (cluster.bearer_token_file.empty()) return credential;
  const absl::StatusOr<std::string> token = ReadTokenFile(cluster.bearer_token_file);
  if (!token.ok() && credential.token.empty()) return token.status();
  credential.token = token.value_or(credential.token);
  return credential;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Credentials>> Credentials::For(const ClusterConfig& cluster,
                                                              std::shared_ptr<Clock> clock) {
  const absl::StatusOr<std::string> fixed = CleanToken(cluster.bearer_token);
  if (!fixed.ok()) return fixed.status();
  auto credentials = std::make_shared<Credentials>(std::move(clock));
  Credential first{.token = *fixed};
  if (CertificateIsFromFiles(cluster)) {
    first.certificate_pem = cluster.client_certificate_pem;
    first.key_pem = cluster.client_key_pem;
  }
  credentials->current_ = std::make_shared<Credential>(first);

  if (!cluster.bearer_token_file.empty() || !first.certificate_pem.empty()) {
    credentials->reread_after_ = kFileLifetime;
    credentials->source_ = [cluster](const Credential& last, const std::stop_token&) {
      return RereadFiles(cluster, last);
    };
  } else if (cluster.exec && fixed->empty() && cluster.client_certificate_pem.empty()) {
    if (absl::Status status = ValidateExecPlugin(*cluster.exec); !status.ok()) return status;
    credentials->awaits_login_ = true;
    credentials->source_ = [cluster](const Credential&, const std::stop_token& stop) {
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
    fetcher_ = std::jthread([source = source_, last = current_, clock = clock_,
                             weak = weak_from_this()](const std::stop_token& stop) {
      clock->Post([weak, fetched = source(*last, stop)]() mutable {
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
  failure_ = fetched.status();
  if (fetched.ok()) awaits_login_ = false;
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
