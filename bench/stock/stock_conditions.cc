#include "stock/stock_conditions.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_join.h"
#include "common/request.h"
#include "fmt/format.h"
#include "nsctl/text.h"

namespace nsctl::bench {
namespace {

struct ConditionWording {
  const char* type;
  const char* fine_reason;
  const char* fine_message;
  const char* trouble_reason;
  // Empty if all is well.
  std::string trouble;
};

std::string Listed(const std::string& opening, std::vector<std::string> entries) {
  std::ranges::sort(entries);
  return entries.empty() ? "" : opening + absl::StrJoin(entries, ", ");
}

std::vector<std::string> Instances(const std::map<std::string, int>& counts, const char* link) {
  std::vector<std::string> entries;
  entries.reserve(counts.size());
  for (const auto& [what, count] : counts)
    entries.push_back(fmt::format("{} {} {} resource instances", what, link, count));
  return entries;
}

std::array<ConditionWording, 5> Word(const StockFindings& findings) {
  return {
      {{"NamespaceDeletionDiscoveryFailure", "ResourcesDiscovered",
        "All resources successfully discovered", "DiscoveryFailed", findings.discovery_failure},
       {"NamespaceDeletionGroupVersionParsingFailure", "ParsedGroupVersions",
        "All legacy kube types successfully parsed", "GroupVersionParsingFailed", ""},
       {"NamespaceDeletionContentFailure", "ContentDeleted",
        "All content successfully deleted, may be waiting on finalization", "ContentDeletionFailed",
        Listed(fmt::format("Failed to delete all resource types, {} remaining: ",
                           findings.delete_errors.size()),
               findings.delete_errors)},
       {"NamespaceContentRemaining", "ContentRemoved", "All content successfully removed",
        "SomeResourcesRemain",
        Listed("Some resources are remaining: ", Instances(findings.remaining, "has"))},
       {"NamespaceFinalizersRemaining", "ContentHasNoFinalizers",
        "All content-preserving finalizers finished", "SomeFinalizersRemain",
        Listed("Some content in the namespace has finalizers remaining: ",
               Instances(findings.finalizers, "in"))}}};
}

}  // namespace

bool UpdateStockConditions(const StockFindings& findings, WallTime now, boost::json::object& ns) {
  boost::json::value& field = ns.at("status").as_object()["conditions"];
  boost::json::array& conditions = field.is_array() ? field.get_array() : field.emplace_array();
  bool changed = false;
  for (const ConditionWording& wording : Word(findings)) {
    auto* found = std::ranges::find(conditions, wording.type, [](const boost::json::value& each) {
      return StringAt(each, "/type");
    });
    if (found == conditions.end())
      found = &conditions.emplace_back(boost::json::object{{"type", wording.type}});
    boost::json::object& condition = found->as_object();
    const boost::json::object before = condition;
    const bool fine = wording.trouble.empty();
    const char* status = fine ? "False" : "True";
    if (condition["status"] != status) condition["lastTransitionTime"] = text::FormatTimestamp(now);
    condition["status"] = status;
    condition["reason"] = fine ? wording.fine_reason : wording.trouble_reason;
    condition["message"] = fine ? wording.fine_message : wording.trouble;
    changed |= condition != before;
  }
  return changed;
}

}  // namespace nsctl::bench
