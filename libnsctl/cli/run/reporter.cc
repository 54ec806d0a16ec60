#include "reporter.h"

#include <boost/json/array.hpp>
#include <utility>

#include "../receipt_json.h"
#include "../stop_signal.h"
#include "nsctl/names.h"
#include "nsctl/text.h"

namespace nsctl::cli {

void Reporter::OnSynced() {
  log_.Write(LogLevel::kInfo, "watching namespaces");
  on_contact_();
}

void Reporter::OnLeadershipChanged(bool leading) {
  log_.Write(LogLevel::kInfo, leading ? "started leading" : "stopped leading");
}

void Reporter::OnQueued(const NamespaceRef& ns) {
  if (!log_.Wants(LogLevel::kDebug)) return;
  log_.Write(LogLevel::kDebug, "queued", {{"namespace", ns.name}, {"uid", ns.uid}});
}

void Reporter::OnPassStarted(const PassStarted& event) {
  if (!log_.Wants(LogLevel::kDebug)) return;
  log_.Write(LogLevel::kDebug, "pass started",
             {{"namespace", event.ns.name}, {"uid", event.ns.uid}, {"pass", event.pass}});
}

void Reporter::OnBlocked(const Blocked& event) {
  const bool failing = event.reason == BlockReason::kRequestFailed;
  const LogLevel news = failing ? LogLevel::kWarning : LogLevel::kInfo;
  boost::json::object fields = {
      {"namespace", event.ns.name},
      {"uid", event.ns.uid},
      {"reason", NameOf(event.reason)},
      {"objects_remaining", event.objects_remaining},
      {"fully_counted", event.fully_counted},
      {"retry_seconds", std::chrono::duration<double>(event.retry_in).count()},
      {"detail", event.message}};
  if (!event.holder.name.empty()) fields["held_by"] = event.holder.type + "/" + event.holder.name;
  // Part of a count is a lower bound, but 0 would read as "empty".
  if (!event.fully_counted && event.objects_remaining == 0) fields["objects_remaining"] = nullptr;
  log_.Write(event.changed ? news : LogLevel::kDebug, "blocked", fields);
}

void Reporter::OnFinished(const Finished& event) {
  const auto present = present_.find(event.ns.uid);
  if (present == present_.end() || present->second.is_kept) return WriteFinished(event);
  present->second.finished = event;
}

void Reporter::WriteFinished(const Finished& event, const boost::json::object& receipt) {
  boost::json::object fields = {{"namespace", event.ns.name},
                                {"uid", event.ns.uid},
                                {"lag_seconds", InSeconds(event.lag)},
                                {"duration_seconds", InSeconds(event.duration)}};
  fields.insert(receipt.begin(), receipt.end());
  // A stop abandons the whole backlog, which the next controller picks up.
  log_.Write(event.outcome == Outcome::kAbandoned ? LogLevel::kDebug : LogLevel::kInfo,
             NameOf(event.outcome), fields);
}

void Reporter::OnTerminating(const Terminating& event) {
  Present& present = present_[event.ns.uid];
  if (event.own_finalizer.empty()) return;
  present.is_kept = true;
  if (const auto finished = std::exchange(present.finished, std::nullopt)) WriteFinished(*finished);
  OnBlocked({.ns = event.ns,
             .reason = BlockReason::kFinalizers,
             .message = "the Namespace itself waits for finalizer " + event.own_finalizer,
             .holder = {"namespaces", event.ns.name, event.own_finalizer}});
}

void Reporter::OnReceipt(const Receipt& receipt) {
  const std::optional<Finished> finished = std::move(present_[receipt.ns.uid].finished);
  present_.erase(receipt.ns.uid);
  const bool has_gone = receipt.outcome != Outcome::kAbandoned;
  if (finished) {
    WriteFinished(*finished, has_gone ? ToJson(receipt) : boost::json::object());
  } else if (has_gone) {
    log_.Write(LogLevel::kInfo, NameOf(Outcome::kGone), ToJson(receipt));
  }
}

void Reporter::OnOrphansFound(const OrphansFound& event) {
  log_.Write(LogLevel::kWarning, "orphans found",
             {{"namespace", event.ns.name},
              {"uid", event.ns.uid},
              {"type", event.type},
              {"count", event.count},
              {"removed", event.removed},
              {"names", boost::json::array(event.sample_names.begin(), event.sample_names.end())}});
}

void Reporter::OnRequestFinished(const RequestFinished& event) {
  on_contact_();
  if (!log_.Wants(LogLevel::kDebug)) return;
  log_.Write(LogLevel::kDebug, "request",
             {{"verb", event.verb},
              {"code", event.code},
              {"latency_seconds", std::chrono::duration<double>(event.latency).count()}});
}

void Reporter::OnWarning(const std::string& message) {
  log_.Write(LogLevel::kWarning, "trouble", {{"detail", message}});
}

void Reporter::OnStopped(const absl::Status& status) {
  if (status.ok()) {
    log_.Write(LogLevel::kInfo, "stopped");
  } else {
    log_.Write(LogLevel::kError, "gave up", {{"detail", std::string(status.message())}});
  }
  RequestStop();
}

}  // namespace nsctl::cli
