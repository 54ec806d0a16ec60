#include "reporter.h"

#include <boost/json/array.hpp>

#include "labels.h"

namespace nsctl::cli {

void Reporter::OnSynced() {
  metrics_.OnSynced();
  log_.Write(LogLevel::kInfo, "watching namespaces");
}

// The cause is logged through OnWarning, which does not repeat itself.
void Reporter::OnSyncLost(const absl::Status& cause) { metrics_.OnSyncLost(cause); }

void Reporter::OnLeadershipChanged(bool leading) {
  metrics_.OnLeadershipChanged(leading);
  log_.Write(LogLevel::kInfo, leading ? "started leading" : "stopped leading");
}

void Reporter::OnQueued(const NamespaceRef& ns) {
  metrics_.OnQueued(ns);
  if (!log_.Wants(LogLevel::kDebug)) return;
  log_.Write(LogLevel::kDebug, "queued", {{"namespace", ns.name}, {"uid", ns.uid}});
}

void Reporter::OnPassStarted(const PassStarted& event) {
  metrics_.OnPassStarted(event);
  if (!log_.Wants(LogLevel::kDebug)) return;
  log_.Write(LogLevel::kDebug, "pass started",
             {{"namespace", event.ns.name}, {"uid", event.ns.uid}, {"pass", event.pass}});
}

void Reporter::OnBlocked(const Blocked& event) {
  metrics_.OnBlocked(event);
  const bool failing = event.reason == BlockReason::kRequestFailed;
  const LogLevel news = failing ? LogLevel::kWarning : LogLevel::kInfo;
  log_.Write(event.changed ? news : LogLevel::kDebug, "blocked",
             {{"namespace", event.ns.name},
              {"uid", event.ns.uid},
              {"reason", Label(event.reason)},
              {"objects_remaining", event.objects_remaining},
              {"retry_seconds", InSeconds(event.retry_in)},
              {"detail", event.message}});
}

void Reporter::OnFinished(const Finished& event) {
  metrics_.OnFinished(event);
  // A stop abandons the whole backlog, which the next controller picks up.
  log_.Write(event.outcome == Outcome::kAbandoned ? LogLevel::kDebug : LogLevel::kInfo,
             Label(event.outcome),
             {{"namespace", event.ns.name},
              {"uid", event.ns.uid},
              {"lag_seconds", InSeconds(event.lag)},
              {"duration_seconds", InSeconds(event.duration)}});
}

void Reporter::OnOrphansFound(const OrphansFound& event) {
  metrics_.OnOrphansFound(event);
  log_.Write(LogLevel::kWarning, "orphans found",
             {{"namespace", event.ns.name},
              {"uid", event.ns.uid},
              {"type", event.type},
              {"count", event.count},
              {"removed", event.removed},
              {"names", boost::json::array(event.sample_names.begin(), event.sample_names.end())}});
}

void Reporter::OnRequestFinished(const RequestFinished& event) {
  metrics_.OnRequestFinished(event);
  if (!log_.Wants(LogLevel::kDebug)) return;
  log_.Write(
      LogLevel::kDebug, "request",
      {{"verb", event.verb}, {"code", event.code}, {"latency_seconds", InSeconds(event.latency)}});
}

void Reporter::OnDiscoveryUsed(bool cache_hit) { metrics_.OnDiscoveryUsed(cache_hit); }

void Reporter::OnWarning(const std::string& message) {
  metrics_.OnWarning(message);
  log_.Write(LogLevel::kWarning, "trouble", {{"detail", message}});
}

void Reporter::OnStopped(const absl::Status& status) {
  metrics_.OnStopped(status);
  if (status.ok()) {
    log_.Write(LogLevel::kInfo, "stopped");
  } else {
    log_.Write(LogLevel::kError, "gave up", {{"detail", std::string(status.message())}});
  }
  on_stopped_();
}

}  // namespace nsctl::cli
