#include "tools/admission_rules.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "policy/fence.h"
#include "tools/namespaces.h"

namespace nsctl::tools {
namespace {

bool CoversResource(const std::string& entry, const GuardedWrite& write) {
  const std::size_t slash = entry.find('/');
  const std::string resource = entry.substr(0, slash);
  const std::string subresource = slash == std::string::npos ? "" : entry.substr(slash + 1);
  return (resource == "*" || resource == write.resource) &&
         (subresource == "*" || subresource == write.subresource);
}

// `matcher` has the selectors: it is a webhook, or a policy's or a binding's matched resources.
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

bool PolicyMatches(const Json* matcher, const Json& ns, const GuardedWrite& write) {
  if (matcher == nullptr) return true;
  const auto rules = ItemsAt(*matcher, "/resourceRules");
  return (rules.empty() || RulesCover(rules, write)) &&
         !RulesCover(ItemsAt(*matcher, "/excludeResourceRules"), write) &&
         SelectsWrite(*matcher, ns, write);
}

}  // namespace

std::string AdmissionType(const std::string& resource) {
  return resource + ".admissionregistration.k8s.io";
}

std::vector<Admitter> AllAdmitters(ObjectCache& cluster) {
  std::vector<Admitter> admitters;
  const auto& types = cluster.discovered().cluster_wide;
  for (const std::string stage : {"mutating", "validating"}) {
    const std::string configurations = AdmissionType(stage + "webhookconfigurations");
    for (const Json& configuration : cluster.All(configurations).items) {
      for (const Json& webhook : ItemsAt(configuration, "/webhooks")) {
        admitters.push_back(
            {types.at(configurations), &configuration, &webhook, TextAt(webhook, "/name")});
      }
    }
    const std::string bindings = AdmissionType(stage + "admissionpolicybindings");
    const auto& policies = cluster.All(AdmissionType(stage + "admissionpolicies")).items;
    for (const Json& binding : cluster.All(bindings).items) {
      const std::string name = TextAt(binding, "/spec/policyName");
      const auto policy = std::ranges::find(
          policies, name, [](const Json& one) { return TextAt(one, "/metadata/name"); });
      // nsctl's own two only keep a controller out of live namespaces, and so block no deletion.
      if (name == policy::kFenceName || name.starts_with("nsctl-confinement")) continue;
      if (policy != policies.end())
        admitters.push_back({types.at(bindings), &binding, &*policy, name});
    }
  }
  return admitters;
}

bool Admits(const Admitter& admitter, const Json& ns, const GuardedWrite& write) {
  const Json& definition = *admitter.definition;
  if (!admitter.IsPolicy()) {
    return RulesCover(ItemsAt(definition, "/rules"), write) && SelectsWrite(definition, ns, write);
  }
  return PolicyMatches(Find(definition, "/spec/matchConstraints"), ns, write) &&
         PolicyMatches(Find(*admitter.holder, "/spec/matchResources"), ns, write);
}

std::vector<Admitter> AdmittersOf(ObjectCache& cluster, const Json& ns, const GuardedWrite& write) {
  std::vector<Admitter> admitters = AllAdmitters(cluster);
  std::erase_if(admitters, [&](const Admitter& admitter) {
    const bool only_warns =
        admitter.IsPolicy() && !admitter.Mutates() &&
        std::ranges::count(TextsAt(*admitter.holder, "/spec/validationActions"), "Deny") == 0;
    return only_warns || !Admits(admitter, ns, write);
  });
  return admitters;
}

std::string NamesOf(const std::vector<Admitter>& admitters) {
  std::set<std::string> names;
  for (const Admitter& admitter : admitters) {
    names.insert((admitter.IsPolicy() ? "policy " : "webhook ") + admitter.name);
  }
  return absl::StrJoin(names, ", ");
}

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

}  // namespace nsctl::tools
