#include "tools/explain/blockers.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "nsctl/text.h"

namespace nsctl::tools {

std::string Diagnosis::Condition(std::string_view type) const {
  for (const Json& condition : ItemsAt(object, "/status/conditions")) {
    if (TextAt(condition, "/type") == type && TextAt(condition, "/status") == "True") {
      return TextAt(condition, "/message");
    }
  }
  return {};
}

bool Diagnosis::Has(BlockerKind kind) const {
  return std::ranges::count(blockers, kind, &Blocker::kind) > 0;
}

bool Diagnosis::MayNotList(const std::string& type) const {
  const auto holding = holdings.find(type);
  return holding != holdings.end() && absl::IsPermissionDenied(holding->second.status);
}

SuggestedCommand Kubectl(SuggestedCommand words, const std::string& operand) {
  words.insert(words.begin(), "kubectl");
  if (operand.starts_with('-')) words.emplace_back("--");
  words.push_back(operand);
  return words;
}

void NameBackend(const std::string& ns, const Json& owner, const std::string& config,
                 Blocker& blocker) {
  const std::string service_ns = TextAt(owner, config + "/service/namespace");
  if (service_ns.empty()) return;
  blocker.service = service_ns + "/" + TextAt(owner, config + "/service/name");
  blocker.depends_on_itself = service_ns == ns;
  blocker.message += "; behind it is Service " + blocker.service;
  if (blocker.depends_on_itself) {
    blocker.message += ". The namespace depends on itself, and waiting will not help";
  }
}

void SuggestSweep(const Diagnosis& diagnosis, const std::string& lead, Blocker& blocker) {
  // A sweep takes what a finalizer's controller may still need, and cannot pass the other blockers.
  const bool is_clear = std::ranges::all_of(diagnosis.blockers, [](const Blocker& other) {
    return other.kind == BlockerKind::kContent || other.kind == BlockerKind::kSpecFinalizer ||
           (other.kind == BlockerKind::kDeadApi && other.next_step.front() == "nsctl");
  });
  if (!is_clear || diagnosis.failed_sweep) {
    blocker.advice += " To see its progress:";
    blocker.next_step = Kubectl({"describe"}, "namespaces/" + diagnosis.name);
    return;
  }
  blocker.advice += " " + lead;
  blocker.next_step = {"nsctl", "delete", diagnosis.Pinned()};
  if (std::ranges::any_of(diagnosis.holdings,
                          [](const auto& entry) { return !entry.second.claimed.empty(); })) {
    blocker.next_step.emplace_back("--drain");
  }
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
