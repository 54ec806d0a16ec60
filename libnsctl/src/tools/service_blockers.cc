#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/duration.h"
#include "base/escape.h"
#include "tools/blockers.h"

namespace nsctl::tools {
namespace {

// Says where the blocker's backend is, and whether it is going with the namespace.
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

bool RuleCovers(const Json& rule, const std::string& operation, const kube::ResourceType& type) {
  const auto lists = [&rule](const char* field, const std::string& wanted) {
    return std::ranges::any_of(TextsAt(rule, field), [&](const std::string& entry) {
      return entry == wanted || entry == "*" || entry == "*/*";
    });
  };
  return lists("/operations", operation) && lists("/apiGroups", type.group) &&
         lists("/resources", type.resource) && TextAt(rule, "/scope") != "Cluster";
}

bool SelectsNamespace(const Json& webhook, const Json& ns) {
  const auto label = [&ns](std::string_view key) -> const Json* {
    const Json* labels = Find(ns, "/metadata/labels");
    return labels != nullptr && labels->is_object() ? labels->get_object().if_contains(key)
                                                    : nullptr;
  };
  const Json* exact = Find(webhook, "/namespaceSelector/matchLabels");
  if (exact != nullptr && exact->is_object()) {
    for (const auto& wanted : exact->get_object()) {
      const Json* value = label(wanted.key());
      if (value == nullptr || *value != wanted.value()) return false;
    }
  }
  return std::ranges::all_of(
      ItemsAt(webhook, "/namespaceSelector/matchExpressions"), [&](const Json& expression) {
        const Json* value = label(TextAt(expression, "/key"));
        const std::string test = TextAt(expression, "/operator");
        const bool listed =
            value != nullptr && std::ranges::count(ItemsAt(expression, "/values"), *value) > 0;
        if (test == "In" || test == "NotIn") return listed == (test == "In");
        return (value != nullptr) == (test == "Exists");
      });
}

// Whether what is left needs the webhook's consent: to be deleted, or to lose a finalizer.
bool GuardsContent(const Json& webhook, const Json& ns, const Holdings& holdings) {
  if (TextAt(webhook, "/failurePolicy") == "Ignore" || !SelectsNamespace(webhook, ns)) return false;
  for (const Json& rule : ItemsAt(webhook, "/rules")) {
    for (const auto& [name, holding] : holdings) {
      if (holding.undeleted.count > 0 && RuleCovers(rule, "DELETE", *holding.type)) return true;
      if (!holding.held.empty() && RuleCovers(rule, "UPDATE", *holding.type)) return true;
    }
  }
  return false;
}

// By webhook name, what the namespace controller last recorded of its refusal.
// Finding out afresh would take a DELETE, and some servers act even on a dry run.
std::map<std::string, std::string> RecordedRefusals(const Json& ns) {
  std::map<std::string, std::string> refusals;
  for (const Json& condition : ItemsAt(ns, "/status/conditions")) {
    if (TextAt(condition, "/status") != "True") continue;
    const std::string message = TextAt(condition, "/message");
    for (const std::string lead : {"admission webhook \"", "failed calling webhook \""}) {
      for (auto at = message.find(lead); at != std::string::npos; at = message.find(lead, at + 1)) {
        const std::size_t name = at + lead.size();
        refusals.emplace(message.substr(name, message.find('"', name) - name),
                         text::Abbreviate(std::string_view(message).substr(at), 400));
      }
    }
  }
  return refusals;
}

}  // namespace

const Json& ServiceBlockers::Lookup(const std::string& path) {
  const auto [entry, is_new] = objects_.try_emplace(path);
  if (is_new) entry->second = session_.Get(path).value_or(Json());
  return entry->second;
}

Blocker ServiceBlockers::DeadApi(const std::string& ns, const kube::FailedGroup& api) {
  const std::string name =
      api.group_version.substr(api.group_version.rfind('/') + 1) + "." + api.group;
  const Json& api_service =
      Lookup("/apis/apiregistration.k8s.io/v1/apiservices/" + text::PercentEncode(name));
  Blocker blocker{.kind = BlockerKind::kDeadApi, .type = "apiservices", .name = name};
  std::string cause = api.cause;
  for (const Json& condition : ItemsAt(api_service, "/status/conditions")) {
    if (TextAt(condition, "/type") == "Available" && TextAt(condition, "/status") != "True") {
      cause = text::Abbreviate(TextAt(condition, "/message"), 400);
      blocker.since = text::ParseTimestamp(TextAt(condition, "/lastTransitionTime"));
    }
  }
  blocker.message = fmt::format("APIService {} is down and may hold objects ({})", name, cause);
  NameBackend(ns, api_service, "/spec", blocker);
  if (blocker.depends_on_itself) {
    blocker.advice =
        "Its server cannot come back here. Point the APIService elsewhere, or remove it, which "
        "abandons what it stored:";
    blocker.next_step = Kubectl({"delete"}, "apiservices/" + name);
  } else {
    blocker.advice =
        "Repair its server, or delete the APIService if it was uninstalled. If it stores nothing, "
        "add its group to --stateless-groups.";
    blocker.next_step = Kubectl({"describe"}, "apiservices/" + name);
  }
  return blocker;
}

Blocker ServiceBlockers::FailedType(const std::string& ns, const Holding& holding) {
  const std::string type = holding.type->Name();
  const std::string cause(holding.status.message());
  const bool forbidden = absl::IsPermissionDenied(holding.status);
  if (!forbidden) {
    const Json& crd = Lookup("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" +
                             text::PercentEncode(type));
    if (TextAt(crd, "/spec/conversion/strategy") == "Webhook") {
      Blocker blocker{
          .kind = BlockerKind::kConversionWebhook,
          .type = "customresourcedefinitions",
          .name = type,
          .message = fmt::format("CRD {} needs its conversion webhook and cannot be read ({})",
                                 type, cause),
          .advice = "Repair the webhook, or change the CRD's spec.conversion:",
          .next_step = Kubectl({"edit"}, "customresourcedefinitions/" + type)};
      NameBackend(ns, crd, "/spec/conversion/webhook/clientConfig", blocker);
      return blocker;
    }
  }
  return {.kind = BlockerKind::kUnreadableType,
          .type = type,
          .message = fmt::format("{} cannot be listed, so any may remain ({})", type, cause),
          .advice = forbidden ? "Ask again as someone who may list them." : "See if it persists:",
          .next_step = forbidden ? Kubectl({"auth", "can-i", "--namespace=" + ns, "list"}, type)
                                 : Kubectl({"get", "--namespace=" + ns}, type)};
}

void ServiceBlockers::AddUnreadable(const std::string& ns, const kube::Discovered& discovered,
                                    const Holdings& holdings, std::vector<Blocker>& blockers) {
  std::set<std::string> dead;
  const auto add_dead = [&](const kube::FailedGroup& api) {
    if (dead.insert(api.group_version).second) blockers.push_back(DeadApi(ns, api));
  };
  std::ranges::for_each(discovered.failed, add_dead);
  for (const auto& [name, holding] : holdings) {
    if (holding.status.ok()) continue;
    const kube::ResourceType& type = *holding.type;
    // Discovery learns late that an API has died.
    if (type.aggregated && absl::IsUnavailable(holding.status)) {
      add_dead(
          {type.group, type.group + "/" + type.version, std::string(holding.status.message())});
    } else {
      blockers.push_back(FailedType(ns, holding));
    }
  }
}

void ServiceBlockers::LoadWebhooks() {
  webhooks_.emplace();
  for (const std::string type :
       {"mutatingwebhookconfigurations", "validatingwebhookconfigurations"}) {
    const absl::Status status = session_.List(
        {.path = "/apis/admissionregistration.k8s.io/v1/" + type, .metadata_only = false},
        [&](const kube::ObjectMeta& meta, std::string_view json) {
          const Json configuration = ParseJson(json);
          for (const Json& webhook : ItemsAt(configuration, "/webhooks")) {
            webhooks_->push_back({type, meta.name, webhook});
          }
        });
    if (!status.ok() && !absl::IsNotFound(status)) {
      unreadable_configurations_.push_back({type, std::string(status.message())});
    }
  }
}

void ServiceBlockers::AddAdmissionWebhooks(const Json& ns, const Holdings& holdings,
                                           std::vector<Blocker>& blockers) {
  if (std::ranges::none_of(holdings, [](const auto& entry) { return entry.second.count > 0; })) {
    return;
  }
  if (!webhooks_) LoadWebhooks();
  const std::string ns_name = TextAt(ns, "/metadata/name");
  const std::map<std::string, std::string> refusals = RecordedRefusals(ns);
  for (const Webhook& webhook : *webhooks_) {
    const std::string name = TextAt(webhook.definition, "/name");
    const std::string configuration = webhook.configuration_type + "/" + webhook.configuration;
    const auto refusal = refusals.find(name);
    const bool lives_here =
        TextAt(webhook.definition, "/clientConfig/service/namespace") == ns_name;
    if (refusal == refusals.end() &&
        !(lives_here && GuardsContent(webhook.definition, ns, holdings))) {
      continue;
    }
    Blocker& blocker = blockers.emplace_back(Blocker{
        .kind = BlockerKind::kAdmissionWebhook,
        .type = webhook.configuration_type,
        .name = webhook.configuration,
        .webhook = name,
        .message = refusal == refusals.end()
                       ? fmt::format("webhook {} must approve the removal of what is left", name)
                       : fmt::format("webhook {} refuses ({})", name, refusal->second),
        .advice = "Satisfy or repair the webhook, or exempt this namespace in its "
                  "namespaceSelector. If it was uninstalled, delete its configuration.",
        .next_step = Kubectl({"edit"}, configuration)});
    NameBackend(ns_name, webhook.definition, "/clientConfig", blocker);
  }
  for (const auto& [type, cause] : unreadable_configurations_) {
    blockers.push_back({.kind = BlockerKind::kUnreadableType,
                        .type = type,
                        .message = fmt::format(
                            "{} cannot be listed, so a webhook may be missed ({})", type, cause),
                        .advice = "Ask again as someone who may list them.",
                        .next_step = Kubectl({"auth", "can-i", "list"}, type)});
  }
  if (unreadable_configurations_.empty()) return;
  // With the configurations out of sight, the recorded refusals are all there is to go by.
  for (const auto& [name, refusal] : refusals) {
    if (std::ranges::count(blockers, name, &Blocker::webhook) > 0) continue;
    blockers.push_back({.kind = BlockerKind::kAdmissionWebhook,
                        .webhook = name,
                        .message = fmt::format("webhook {} refuses ({})", name, refusal),
                        .advice = "Satisfy the webhook, or ask whoever runs it.",
                        .next_step = Kubectl({"describe"}, "namespaces/" + ns_name)});
  }
}

}  // namespace nsctl::tools
