#include "policy/conditions.h"

#include <fmt/format.h>

#include "absl/strings/str_join.h"
#include "base/abbreviate.h"
#include "base/status.h"

namespace nsctl::policy {
namespace {

constexpr std::size_t kMaxMessageBytes = 8192;

std::string JoinSorted(std::vector<std::string> parts) {
  std::ranges::sort(parts);
  return text::Abbreviate(absl::StrJoin(parts, ", "), kMaxMessageBytes);
}

void Raise(Condition& condition, std::string_view reason, std::string message) {
  condition = {condition.type, "True", reason, std::move(message)};
}

void DescribeDiscovery(const Findings& findings, Condition& discovery, Condition& parsing) {
  if (!findings.discovery.ok()) {
    return Raise(discovery, "DiscoveryFailed", text::MessageOf(findings.discovery.status()));
  }
  const kube::Discovered& found = (*findings.discovery)->found;
  std::vector<std::string> causes;
  causes.reserve(found.failed.size());
  for (const kube::FailedGroup& group : found.failed) {
    causes.push_back(group.group_version + ": " + group.cause);
  }
  if (!causes.empty()) {
    Raise(discovery, "DiscoveryFailed",
          fmt::format("Discovery failed for some groups, {} failing: unable to retrieve the "
                      "complete list of server APIs: {}",
                      causes.size(), JoinSorted(causes)));
  }
  if (!found.unparsable.empty()) {
    Raise(parsing, "GroupVersionParsingFailed",
          "unexpected GroupVersion string: " + JoinSorted(found.unparsable));
  }
}

}  // namespace

Conditions ConditionsFor(const Findings& findings) {
  Conditions conditions{{
      {"NamespaceDeletionDiscoveryFailure", "False", "ResourcesDiscovered",
       "All resources successfully discovered"},
      {"NamespaceDeletionGroupVersionParsingFailure", "False", "ParsedGroupVersions",
       "All legacy kube types successfully parsed"},
      {"NamespaceDeletionContentFailure", "False", "ContentDeleted",
       "All content successfully deleted, may be waiting on finalization"},
      {"NamespaceContentRemaining", "False", "ContentRemoved", "All content successfully removed"},
      {"NamespaceFinalizersRemaining", "False", "ContentHasNoFinalizers",
       "All content-preserving finalizers finished"},
  }};
  auto& [discovery, parsing, failure, content, finalizers] = conditions;
  DescribeDiscovery(findings, discovery, parsing);

  std::vector<std::string> errors;
  std::vector<std::string> remaining;
  std::map<std::string, std::int64_t> held;
  bool unread = false;
  for (const Leftover& leftover : findings.leftovers) {
    if (!leftover.error.ok()) errors.push_back(text::MessageOf(leftover.error));
    unread = unread || !leftover.counts;
    if (!leftover.counts) continue;
    remaining.push_back(fmt::format("{}.{} has {} resource instances", leftover.type->resource,
                                    leftover.type->group, leftover.counts->objects));
    for (const auto& [name, count] : leftover.counts->finalizers) held[name] += count;
  }
  if (unread || findings.DiscoveryFailed()) {
    for (Condition* const condition : {&content, &finalizers}) {
      *condition = {condition->type, "Unknown",
                    unread ? "ContentDeletionFailed" : "DiscoveryFailed",
                    "Some resource types could not be read"};
    }
  }
  if (!errors.empty()) {
    Raise(failure, "ContentDeletionFailed",
          fmt::format("Failed to delete all resource types, {} remaining: {}", errors.size(),
                      JoinSorted(errors)));
  }
  if (!remaining.empty()) {
    Raise(content, "SomeResourcesRemain", "Some resources are remaining: " + JoinSorted(remaining));
  }
  if (!held.empty()) {
    std::vector<std::string> parts;
    parts.reserve(held.size());
    for (const auto& [name, count] : held) {
      parts.push_back(fmt::format("{} in {} resource instances", name, count));
    }
    Raise(finalizers, "SomeFinalizersRemain",
          "Some content in the namespace has finalizers remaining: " + JoinSorted(parts));
  }
  return conditions;
}

}  // namespace nsctl::policy
