// Asking the apiserver what it would refuse takes a write, and some servers act even on a dry run.
// So refusals are taken from what controllers recorded, and otherwise inferred from the rules.
#include <fmt/format.h>

#include <algorithm>

#include "nsctl/text.h"
#include "tools/admission_rules.h"
#include "tools/explain/blockers.h"

namespace nsctl::tools {
namespace {

GuardedWrite FinalizeWrite() { return {"UPDATE", "", "namespaces", "finalize"}; }
GuardedWrite MetadataWrite() { return {"UPDATE", "", "namespaces"}; }

// By the name that follows one of `leads`, in the quotes that the lead ends with.
std::map<std::string, std::string> RecordedRefusals(const Diagnosis& diagnosis,
                                                    std::initializer_list<std::string> leads) {
  std::vector<std::string> messages = {diagnosis.failed_sweep.value_or("")};
  for (const Json& condition : ItemsAt(diagnosis.object, "/status/conditions")) {
    if (TextAt(condition, "/status") == "True") messages.push_back(TextAt(condition, "/message"));
  }
  std::map<std::string, std::string> refusals;
  for (const std::string& message : messages) {
    for (const std::string& lead : leads) {
      for (auto at = message.find(lead); at != std::string::npos; at = message.find(lead, at + 1)) {
        const std::size_t name = at + lead.size();
        refusals.emplace(message.substr(name, message.find(lead.back(), name) - name),
                         text::Abbreviate(std::string_view(message).substr(at), 400));
      }
    }
  }
  return refusals;
}

std::vector<GuardedWrite> WritesStillNeeded(const Diagnosis& diagnosis) {
  std::vector<GuardedWrite> writes;
  for (const auto& [name, holding] : diagnosis.holdings) {
    const kube::ResourceType& type = *holding.type;
    if (holding.undeleted.count + holding.in_grace_period > 0) {
      writes.push_back({"DELETE", type.group, type.resource});
    }
    if (!holding.held.empty()) writes.push_back({"UPDATE", type.group, type.resource});
  }
  if (!ItemsAt(diagnosis.object, "/spec/finalizers").empty()) writes.push_back(FinalizeWrite());
  if (!ItemsAt(diagnosis.object, "/metadata/finalizers").empty()) writes.push_back(MetadataWrite());
  return writes;
}

bool OnlyTheFinalizeIsLeft(const Diagnosis& diagnosis) {
  return diagnosis.holdings.empty() && diagnosis.discovered.failed.empty() &&
         diagnosis.Condition("NamespaceDeletionDiscoveryFailure").empty() &&
         !ItemsAt(diagnosis.object, "/spec/finalizers").empty();
}

bool WebhookGuards(const Json& webhook, const Diagnosis& diagnosis, const GuardedWrite& write) {
  return RulesCover(ItemsAt(webhook, "/rules"), write) &&
         SelectsWrite(webhook, diagnosis.object, write);
}

// Why the webhook's Service cannot answer; empty if it can, or if that cannot be seen.
std::string WhyServiceIsDown(ObjectCache& cluster, const Json& webhook) {
  const std::string ns = TextAt(webhook, "/clientConfig/service/namespace");
  if (ns.empty()) return {};
  const std::string name = text::PercentEncode(TextAt(webhook, "/clientConfig/service/name"));
  const auto& service = cluster.Get(kube::NamespacePath(ns) + "/services/" + name);
  if (absl::IsNotFound(service.status())) return "its Service does not exist";
  if (!service.ok() || TextAt(*service, "/spec/type") == "ExternalName") return {};
  const auto& endpoints = cluster.Get(kube::NamespacePath(ns) + "/endpoints/" + name);
  const bool has_none =
      endpoints.ok() &&
      std::ranges::all_of(ItemsAt(*endpoints, "/subsets"),
                          [](const Json& subset) { return ItemsAt(subset, "/addresses").empty(); });
  return has_none ? "its Service has no ready pod" : "";
}

// How the webhook stands in the way, going by its rules; empty if it does not.
std::string InferWebhookRefusal(Diagnosis& diagnosis, const Json& webhook) {
  const bool fails_closed = TextAt(webhook, "/failurePolicy") != "Ignore";
  const bool is_needed = std::ranges::any_of(WritesStillNeeded(diagnosis), [&](const auto& write) {
    return WebhookGuards(webhook, diagnosis, write);
  });
  if (!is_needed) return {};
  if (fails_closed && TextAt(webhook, "/clientConfig/service/namespace") == diagnosis.name) {
    return "must approve the removal of what is left";
  }
  if (const std::string why = WhyServiceIsDown(diagnosis.cluster, webhook); !why.empty()) {
    return fails_closed ? "must approve the removal of what is left, and is down: " + why : "";
  }
  return OnlyTheFinalizeIsLeft(diagnosis) && WebhookGuards(webhook, diagnosis, FinalizeWrite())
             ? "must approve the finalize, which is all that is left to do"
             : "";
}

void AddWebhook(Diagnosis& diagnosis, const std::string& type, const std::string& configuration,
                const Json& webhook, const std::string* refusal) {
  const std::string what = refusal != nullptr ? "refuses" : InferWebhookRefusal(diagnosis, webhook);
  if (what.empty()) return;
  const std::string name = TextAt(webhook, "/name");
  Blocker& blocker = diagnosis.blockers.emplace_back(
      Blocker{.kind = BlockerKind::kAdmissionWebhook,
              .type = type,
              .name = configuration,
              .webhook = name,
              .advice = "Satisfy or repair the webhook, or exempt this namespace in its "
                        "namespaceSelector. If it was uninstalled, delete its configuration.",
              .next_step = Kubectl({"edit"}, type + "/" + configuration),
              .cause = fmt::format("webhook {} {}", name, what)});
  blocker.message = blocker.cause + (refusal != nullptr ? " (" + *refusal + ")" : "");
  NameBackend(diagnosis.name, webhook, "/clientConfig", blocker);
}

void AddWebhooks(Diagnosis& diagnosis) {
  const auto refusals =
      RecordedRefusals(diagnosis, {"admission webhook \"", "failed calling webhook \""});
  const bool has_content = std::ranges::any_of(
      diagnosis.holdings, [](const auto& entry) { return entry.second.count > 0; });
  bool saw_all = true;
  for (const std::string type : kWebhookConfigurations) {
    const auto& [status, configurations] = diagnosis.cluster.List(kAdmissionApi + type);
    // A server that says that it has no such API has no webhooks.
    if (!status.ok() && absl::IsNotFound(diagnosis.cluster.Get(kAdmissionApi + type).status())) {
      continue;
    }
    saw_all = saw_all && status.ok();
    if (!status.ok() && has_content) {
      diagnosis.blockers.push_back(Unlistable(diagnosis.name, type, status));
      diagnosis.blockers.back().message = fmt::format(
          "{} cannot be listed, so a webhook may be missed ({})", type, MessageOf(status));
    }
    for (const Json& configuration : configurations) {
      for (const Json& webhook : ItemsAt(configuration, "/webhooks")) {
        const auto refusal = refusals.find(TextAt(webhook, "/name"));
        AddWebhook(diagnosis, type, TextAt(configuration, "/metadata/name"), webhook,
                   refusal == refusals.end() ? nullptr : &refusal->second);
      }
    }
  }
  if (saw_all) return;
  // With the configurations out of sight, the recorded refusals are all there is to go by.
  for (const auto& [name, refusal] : refusals) {
    if (std::ranges::count(diagnosis.blockers, name, &Blocker::webhook) > 0) continue;
    diagnosis.blockers.push_back(
        {.kind = BlockerKind::kAdmissionWebhook,
         .webhook = name,
         .message = fmt::format("webhook {} refuses ({})", name, refusal),
         .advice = "Satisfy the webhook, or ask whoever runs it.",
         .next_step = Kubectl({"describe"}, "namespaces/" + diagnosis.name),
         .cause = fmt::format("webhook {} refuses", name)});
  }
}

Blocker PolicyBlocker(const std::string& name, const std::string& what) {
  const std::string cause = fmt::format("admission policy {} {}", name, what);
  return {.kind = BlockerKind::kAdmissionPolicy,
          .type = "validatingadmissionpolicies",
          .name = name,
          .message = cause,
          .advice =
              "Satisfy the policy, or exempt the account that the namespace controller runs as. "
              "Some exempt only kube-system's namespace-controller.",
          .next_step = Kubectl({"edit"}, "validatingadmissionpolicies/" + name),
          .cause = cause};
}

bool PolicyGuardsFinalize(Diagnosis& diagnosis, const Json& policy) {
  const GuardedWrite write = FinalizeWrite();
  const auto matches = [&](const Json* matcher) {
    if (matcher == nullptr) return true;
    const auto rules = ItemsAt(*matcher, "/resourceRules");
    return (rules.empty() || RulesCover(rules, write)) &&
           !RulesCover(ItemsAt(*matcher, "/excludeResourceRules"), write) &&
           SelectsWrite(*matcher, diagnosis.object, write);
  };
  if (!matches(Find(policy, "/spec/matchConstraints"))) return false;
  const std::string path = kAdmissionApi + std::string("validatingadmissionpolicybindings");
  return std::ranges::any_of(diagnosis.cluster.List(path).items, [&](const Json& binding) {
    return TextAt(binding, "/spec/policyName") == TextAt(policy, "/metadata/name") &&
           std::ranges::count(TextsAt(binding, "/spec/validationActions"), "Deny") > 0 &&
           matches(Find(binding, "/spec/matchResources"));
  });
}

void AddPolicies(Diagnosis& diagnosis) {
  const auto refusals = RecordedRefusals(diagnosis, {"ValidatingAdmissionPolicy '"});
  if (refusals.empty() && !OnlyTheFinalizeIsLeft(diagnosis)) return;
  const auto& [status, policies] =
      diagnosis.cluster.List(kAdmissionApi + std::string("validatingadmissionpolicies"));
  const auto name_of = [](const Json& policy) { return TextAt(policy, "/metadata/name"); };
  for (const auto& [name, refusal] : refusals) {
    if (status.ok() && std::ranges::count(policies, name, name_of) == 0) continue;
    Blocker& blocker = diagnosis.blockers.emplace_back(PolicyBlocker(name, "refuses"));
    blocker.message += " (" + refusal + ")";
    if (!status.ok()) blocker.next_step = Kubectl({"describe"}, "namespaces/" + diagnosis.name);
  }
  if (!OnlyTheFinalizeIsLeft(diagnosis)) return;
  for (const Json& policy : policies) {
    if (refusals.contains(name_of(policy)) || !PolicyGuardsFinalize(diagnosis, policy)) continue;
    diagnosis.blockers.push_back(PolicyBlocker(
        name_of(policy), "must approve the finalize, which is all that is left to do"));
  }
}

}  // namespace

void AddAdmissionBlockers(Diagnosis& diagnosis) {
  AddPolicies(diagnosis);
  AddWebhooks(diagnosis);
}

std::vector<std::string> WebhooksGuardingMetadata(Diagnosis& diagnosis) {
  std::vector<std::string> names;
  for (const std::string type : kWebhookConfigurations) {
    for (const Json& configuration : diagnosis.cluster.List(kAdmissionApi + type).items) {
      for (const Json& webhook : ItemsAt(configuration, "/webhooks")) {
        if (WebhookGuards(webhook, diagnosis, MetadataWrite())) {
          names.push_back(TextAt(webhook, "/name"));
        }
      }
    }
  }
  return names;
}

}  // namespace nsctl::tools
