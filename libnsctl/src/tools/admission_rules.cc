#include "tools/admission_rules.h"

#include <algorithm>

#include "tools/namespaces.h"

namespace nsctl::tools {
namespace {

bool SelectorMatches(const Json* selector, const kube::Labels& labels) {
  if (selector == nullptr) return true;
  const Json* exact = Find(*selector, "/matchLabels");
  if (exact != nullptr && exact->is_object()) {
    for (const auto& wanted : exact->get_object()) {
      const auto label = labels.find(std::string(wanted.key()));
      if (label == labels.end() || label->second != TextAt(wanted.value(), "")) return false;
    }
  }
  return std::ranges::all_of(ItemsAt(*selector, "/matchExpressions"), [&](const Json& expression) {
    const auto label = labels.find(TextAt(expression, "/key"));
    const bool exists = label != labels.end();
    const bool listed =
        exists && std::ranges::count(TextsAt(expression, "/values"), label->second) > 0;
    const std::string test = TextAt(expression, "/operator");
    if (test == "In" || test == "NotIn") return listed == (test == "In");
    return exists == (test == "Exists");
  });
}

bool CoversResource(const std::string& entry, const GuardedWrite& write) {
  const std::size_t slash = entry.find('/');
  const std::string resource = entry.substr(0, slash);
  const std::string subresource = slash == std::string::npos ? "" : entry.substr(slash + 1);
  return (resource == "*" || resource == write.resource) &&
         (subresource == "*" || subresource == write.subresource);
}

}  // namespace

bool SelectsWrite(const Json& matcher, const Json& ns, const GuardedWrite& write) {
  const kube::Labels labels = LabelsOf(ns);
  return SelectorMatches(Find(matcher, "/namespaceSelector"), labels) &&
         (!write.IsOfNamespace() || SelectorMatches(Find(matcher, "/objectSelector"), labels));
}

bool RulesCover(std::span<const Json> rules, const GuardedWrite& write) {
  return std::ranges::any_of(rules, [&write](const Json& rule) {
    const auto lists = [&rule](const char* field, const std::string& wanted) {
      return std::ranges::any_of(TextsAt(rule, field), [&](const std::string& entry) {
        return entry == wanted || entry == "*";
      });
    };
    return lists("/operations", write.operation) && lists("/apiGroups", write.group) &&
           TextAt(rule, "/scope") != (write.IsOfNamespace() ? "Namespaced" : "Cluster") &&
           std::ranges::any_of(TextsAt(rule, "/resources"),
                               [&](const auto& entry) { return CoversResource(entry, write); });
  });
}

}  // namespace nsctl::tools
