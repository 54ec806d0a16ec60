#include "tools/explain/blockers.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/abbreviate.h"
#include "nsctl/text.h"

namespace nsctl::tools {

std::string Diagnosis::Condition(std::string_view type) const {
  return RaisedCondition(object, type);
}

bool Diagnosis::Has(BlockerKind kind) const {
  return std::ranges::count(blockers, kind, &Blocker::kind) > 0;
}

bool Diagnosis::MayHavePods() const { return contents.contains("pods"); }

bool Diagnosis::IsStopping(const std::string& pod_uid) const {
  return stopping_pods.ok() && std::ranges::count(*stopping_pods, pod_uid, &StoppingPod::uid) > 0;
}

bool Diagnosis::MayNotList(const std::string& type) const {
  const auto content = contents.find(type);
  return content != contents.end() && absl::IsPermissionDenied(content->second.status);
}

bool Diagnosis::HasLost(const ObjectRef& service) {
  if (service.ns.empty() || service.ns == name) return !service.ns.empty();
  const std::string path =
      kube::NamespacePath(service.ns) + "/services/" + text::PercentEncode(service.name);
  return absl::IsNotFound(cluster.Get(path).status());
}

std::string Diagnosis::RecordedFailure() const {
  const std::string failure = Condition("NamespaceDeletionContentFailure");
  return text::Abbreviate(failure.empty() ? failed_sweep.value_or("") : failure, 600);
}

void Quote(const std::string& error, Blocker& blocker) {
  blocker.error = error;
  if (!error.empty()) blocker.message += " (" + error + ")";
}

void NameBackend(const std::string& ns, const ObjectRef& service, Blocker& blocker) {
  if (service.ns.empty()) return;
  blocker.service = service.ns + "/" + service.name;
  blocker.depends_on_itself = service.ns == ns;
  blocker.message += "; behind it is Service " + blocker.service;
  if (blocker.depends_on_itself) {
    blocker.message += ". The namespace depends on itself, and waiting will not help";
  }
}

void SuggestSweep(const Diagnosis& diagnosis, const std::string& lead, Blocker& blocker) {
  // Emptying the namespace deletes what a finalizer's controller may still need, and cannot pass
  // the other blockers.
  const bool is_clear = std::ranges::all_of(diagnosis.blockers, [](const Blocker& other) {
    return (other.kind == BlockerKind::kContent && other.error.empty()) ||
           other.kind == BlockerKind::kSpecFinalizer ||
           (other.kind == BlockerKind::kDeadApi &&
            std::ranges::count(other.next_step, "nsctl") > 0);
  });
  if (!is_clear || diagnosis.failed_sweep) return;
  blocker.next_step = {"nsctl", "delete", diagnosis.Pinned()};
  if (std::ranges::any_of(diagnosis.contents,
                          [](const auto& entry) { return !entry.second.claimed.empty(); })) {
    blocker.advice += " Their finalizers' clean-up can reach beyond the namespace.";
    blocker.next_step.emplace_back("--drain");
  }
  blocker.advice += " " + lead;
}

std::string TimeBetween(WallTime from, WallTime to) {
  const auto span = std::chrono::floor<std::chrono::seconds>(to.time_since_epoch()) -
                    std::chrono::floor<std::chrono::seconds>(from.time_since_epoch());
  return text::FormatDuration(std::clamp<std::chrono::seconds>(span, {}, std::chrono::years(100)));
}

std::string SetBy(const std::string& manager) {
  return manager.empty() ? "" : fmt::format(", set by \"{}\"", manager);
}

std::map<std::string, std::int64_t> RecordedCounts(const std::string& message,
                                                   const std::string& infix) {
  std::map<std::string, std::int64_t> counts;
  const std::pair<std::string, std::string> lead_and_list =
      absl::StrSplit(message, absl::MaxSplits(": ", 1));
  for (const absl::string_view entry : absl::StrSplit(lead_and_list.second, ", ")) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(entry, infix);
    std::int64_t count = 0;
    if (absl::SimpleAtoi(parts.second.substr(0, parts.second.find(' ')), &count) && count > 0) {
      counts[parts.first] = std::min<std::int64_t>(count, 1'000'000'000);
    }
  }
  return counts;
}

}  // namespace nsctl::tools
