// Keeps the credential that requests carry, and renews it off the strand.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "net/auth/credential.h"
#include "nsctl/cluster.h"
#include "nsctl/connection.h"

namespace nsctl::auth {

// Use it on the strand. Destroying it kills a plugin that is still running.
class Credentials : public std::enable_shared_from_this<Credentials> {
 public:
  using Result = absl::StatusOr<std::shared_ptr<const Credential>>;
  // Blocks, on a thread of its own, until it has what follows `last` or is told to stop.
  using Source =
      std::function<absl::StatusOr<Credential>(const Credential& last, const std::stop_token&)>;

  static absl::StatusOr<std::shared_ptr<Credentials>> For(const ClusterConfig& cluster,
                                                          std::shared_ptr<Clock> clock);

  explicit Credentials(std::shared_ptr<Clock> clock) : clock_(std::move(clock)) {}

  // Null if it must be renewed first.
  std::shared_ptr<const Credential> Current() const;
  // The latest that was fetched, however old.
  const Credential& last() const { return *current_; }

  // An exec plugin has yet to give its first credential, which may take a person's login.
  bool AwaitsLogin() const { return awaits_login_; }

  // Concurrent callers share one renewal. `done` never runs inside this call.
  Handle Renew(std::function<void(const Result&)> done);

  // The server answered 401 to `credential`.
  void Reject(const std::shared_ptr<const Credential>& credential);

 private:
  void OnFetched(absl::StatusOr<Credential> fetched);

  std::shared_ptr<Clock> clock_;
  // Empty for a credential that never changes.
  Source source_;
  // Set for files, whose last good content also outlives a failed read.
  std::optional<Duration> reread_after_;
  std::shared_ptr<const Credential> current_;
  bool stale_ = false;
  bool awaits_login_ = false;
  TimePoint fetched_at_;
  absl::Status failure_;
  std::uint64_t next_waiter_ = 0;
  std::map<std::uint64_t, std::function<void(const Result&)>> waiters_;
  std::jthread fetcher_;
};

}  // namespace nsctl::auth
