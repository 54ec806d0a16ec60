// Asking the apiserver what it would refuse takes a write, and some servers act even on a dry run.
// So refusals are taken from what controllers recorded, and otherwise inferred from the rules.
#include <fmt/format.h>

#include <algorithm>

#include "base/abbreviate.h"
#include "nsctl/text.h"
#include "tools/explain/blockers.h"
#include "tools/namespaces.h"
#include "tools/ties/references.h"

namespace nsctl::tools {
namespace {

using Refusals = std::map<std::string, std::string>;

constexpr const char* kApprovesFinalize =
    "must approve the finalize, which is all that is left to do";

GuardedWrite FinalizeWrite() { return {"UPDATE", "", "namespaces", "finalize"}; }

// By the name that follows one of `leads`, in the quotes that the lead ends with.
Refusals RecordedRefusals(const Diagnosis& diagnosis, std::initializer_list<std::string> leads) {
  std::vector<std::string> messages = {diagnosis.failed_sweep.value_or("")};
  for (const Json& condition : ItemsAt(diagnosis.object, "/status/conditions")) {
    if (TextAt(condition, "/status") == "True") messages.push_back(TextAt(condition, "/message"));
  }
  for (const Blocker& blocker : diagnosis.blockers) messages.push_back(blocker.error);
  Refusals refusals;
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

bool AdmitsWhatIsLeft(const Diagnosis& diagnosis, const Admitter& admitter) {
  std::vector<GuardedWrite> writes;
  for (const auto& [name, content] : diagnosis.contents) {
    const kube::ResourceType& type = *content.type;
    if (content.undeleted.count + content.in_grace_period > 0) {
      writes.push_back({"DELETE", type.group, type.resource});
    }
    if (!content.held.empty()) writes.push_back({"UPDATE", type.group, type.resource});
  }
  if (!ItemsAt(diagnosis.object, "/spec/finalizers").empty()) writes.push_back(FinalizeWrite());
  if (!ItemsAt(diagnosis.object, "/metadata/finalizers").empty()) {
    writes.push_back({"UPDATE", "", "namespaces"});
  }
  return std::ranges::any_of(
      writes, [&](const auto& write) { return Admits(admitter, diagnosis.object, write); });
}

bool OnlyTheFinalizeIsLeft(const Diagnosis& diagnosis) {
  return diagnosis.contents.empty() && diagnosis.cluster.discovered().failed.empty() &&
         diagnosis.Condition("NamespaceDeletionDiscoveryFailure").empty() &&
         !ItemsAt(diagnosis.object, "/spec/finalizers").empty();
}

bool HasNoReadyPod(ObjectCache& cluster, const ObjectRef& service) {
  if (service.ns.empty()) return false;
  const std::string ns = kube::NamespacePath(service.ns);
  const std::string name = text::PercentEncode(service.name);
  const auto& object = cluster.Get(ns + "/services/" + name);
  if (!object.ok() || TextAt(*object, "/spec/type") == "ExternalName") return false;
  const auto& endpoints = cluster.Get(ns + "/endpoints/" + name);
  return endpoints.ok() &&
         std::ranges::all_of(ItemsAt(*endpoints, "/subsets"), [](const Json& subset) {
           return ItemsAt(subset, "/addresses").empty();
         });
}

// How the webhook stands in the way, going by its rules; empty if it does not.
std::string InferWebhookRefusal(Diagnosis& diagnosis, const Admitter& webhook,
                                const ObjectRef& service) {
  if (!AdmitsWhatIsLeft(diagnosis, webhook)) return {};
  const bool fails_closed = TextAt(*webhook.definition, "/failurePolicy") != "Ignore";
  const std::string approves = "must approve the removal of what is left";
  if (service.ns == diagnosis.name) return fails_closed ? approves : "";
  const char* why = diagnosis.HasLost(service)                  ? "does not exist"
                    : HasNoReadyPod(diagnosis.cluster, service) ? "has no ready pod"
                                                                : nullptr;
  if (why != nullptr) return fails_closed ? approves + ", and is down: its Service " + why : "";
  return OnlyTheFinalizeIsLeft(diagnosis) && Admits(webhook, diagnosis.object, FinalizeWrite())
             ? kApprovesFinalize
             : "";
}

void AddWebhook(Diagnosis& diagnosis, const Admitter& webhook, const Refusals& refusals) {
  const ObjectRef service = ServiceCalledBy(*webhook.definition, "/clientConfig");
  const auto refusal = refusals.find(webhook.name);
  const std::string what =
      refusal != refusals.end() ? "refuses" : InferWebhookRefusal(diagnosis, webhook, service);
  if (what.empty()) return;
  const std::string configuration = TextAt(*webhook.holder, "/metadata/name");
  Blocker blocker{
      .kind = BlockerKind::kAdmissionWebhook,
      .type = webhook.type->resource,
      .name = configuration,
      .webhook = webhook.name,
      .advice = "Satisfy or repair it, or exempt this namespace in its namespaceSelector:",
      .next_step = Kubectl({"edit"}, webhook.type->resource + "/" + configuration),
      .cause = fmt::format("webhook {} {}", webhook.name, what)};
  blocker.message = blocker.cause;
  if (refusal != refusals.end()) Quote(refusal->second, blocker);
  NameBackend(diagnosis.name, service, blocker);
  const bool has_answered = blocker.error.starts_with("admission webhook");
  if (diagnosis.HasLost(service) && !has_answered) {
    blocker.advice = "Its server has gone. Install that again elsewhere, or remove the webhook:";
    blocker.next_step =
        CommandToPrune(*webhook.type, *webhook.holder, "/webhooks", [&service](const Json& other) {
          const ObjectRef called = ServiceCalledBy(other, "/clientConfig");
          return called.ns == service.ns && called.name == service.name;
        });
  }
  diagnosis.blockers.push_back(std::move(blocker));
}

void AddWebhooks(Diagnosis& diagnosis, const std::vector<Admitter>& admitters) {
  const Refusals refusals =
      RecordedRefusals(diagnosis, {"admission webhook \"", "failed calling webhook \""});
  for (const Admitter& admitter : admitters) {
    if (!admitter.IsPolicy()) AddWebhook(diagnosis, admitter, refusals);
  }
  const bool has_content = std::ranges::any_of(
      diagnosis.contents, [](const auto& entry) { return entry.second.count > 0; });
  bool saw_all = true;
  for (const std::string type : kWebhookConfigurations) {
    const absl::Status& status = diagnosis.cluster.All(AdmissionType(type)).status;
    saw_all = saw_all && status.ok();
    if (status.ok() || !has_content) continue;
    diagnosis.blockers.push_back(Unlistable(type, status));
    diagnosis.blockers.back().message = fmt::format(
        "{} cannot be listed, so a webhook may be missed ({})", type, MessageOf(status));
  }
  if (saw_all) return;
  // With the configurations out of sight, the recorded refusals are all there is to go by.
  for (const auto& [name, refusal] : refusals) {
    if (std::ranges::count(diagnosis.blockers, name, &Blocker::webhook) > 0) continue;
    const std::string cause = fmt::format("webhook {} refuses", name);
    Quote(refusal, diagnosis.blockers.emplace_back(Blocker{
                       .kind = BlockerKind::kAdmissionWebhook,
                       .webhook = name,
                       .message = cause,
                       .advice = "Satisfy it, or have whoever runs it exempt this namespace.",
                       .cause = cause}));
  }
}

Blocker& AddPolicy(Diagnosis& diagnosis, const std::string& name, const std::string& what) {
  const std::string cause = fmt::format("admission policy {} {}", name, what);
  return diagnosis.blockers.emplace_back(
      Blocker{.kind = BlockerKind::kAdmissionPolicy,
              .type = "validatingadmissionpolicies",
              .name = name,
              .message = cause,
              .advice = "Satisfy the policy, or exempt the account that the namespace controller "
                        "runs as. Some exempt only kube-system's namespace-controller.",
              .next_step = Kubectl({"edit"}, "validatingadmissionpolicies/" + name),
              .cause = cause});
}

// Without its parameter a policy refuses all that it matches, whatever its rules say.
bool LacksParameter(Diagnosis& diagnosis, const Admitter& policy) {
  const Json* kind = Find(*policy.definition, "/spec/paramKind");
  const Json* wanted = Find(*policy.holder, "/spec/paramRef");
  if (kind == nullptr || wanted == nullptr ||
      TextAt(*wanted, "/parameterNotFoundAction") == "Allow" ||
      TextAt(*policy.definition, "/spec/failurePolicy") == "Ignore") {
    return false;
  }
  const kube::Discovered& discovered = diagnosis.cluster.discovered();
  kube::TypeRef type = TypeNamedBy(*kind, discovered.types);
  std::string ns = TextAt(*wanted, "/namespace");
  if (type && ns.empty()) ns = diagnosis.name;
  if (!type) type = TypeNamedBy(*kind, discovered.cluster_wide);
  if (!type) return false;
  const std::string name = TextAt(*wanted, "/name");
  if (!name.empty()) {
    return absl::IsNotFound(
        diagnosis.cluster.Lookup(*type, ns, name, ObjectCache::Detail::kMetadata).status());
  }
  const ObjectCache::Collection& parameters =
      diagnosis.cluster.List(type->CollectionPath(ns), ObjectCache::Detail::kMetadata);
  return parameters.status.ok() && std::ranges::none_of(parameters.items, [&](const Json& one) {
           return SelectorMatches(Find(*wanted, "/selector"), LabelsOf(one));
         });
}

void AddPolicies(Diagnosis& diagnosis, const std::vector<Admitter>& admitters) {
  const auto is_named = [&diagnosis](const std::string& name) {
    return std::ranges::any_of(diagnosis.blockers, [&name](const Blocker& blocker) {
      return blocker.kind == BlockerKind::kAdmissionPolicy && blocker.name == name;
    });
  };
  for (const Admitter& policy : admitters) {
    if (!policy.IsPolicy() || !AdmitsWhatIsLeft(diagnosis, policy)) continue;
    if (!LacksParameter(diagnosis, policy)) continue;
    Blocker& blocker = AddPolicy(diagnosis, policy.name, "refuses, as its parameter has gone");
    if (policy.Mutates()) blocker.type = "mutatingadmissionpolicies";
    blocker.advice = "Until this namespace has gone, let it pass all that lack one:";
    blocker.next_step =
        CommandToMerge(*policy.type, *policy.holder,
                       ParseJson(R"({"paramRef": {"parameterNotFoundAction": "Allow"}})"));
  }
  const bool may_list =
      diagnosis.cluster.All(AdmissionType("validatingadmissionpolicies")).status.ok();
  for (const auto& [name, refusal] : RecordedRefusals(diagnosis, {"ValidatingAdmissionPolicy '"})) {
    if (is_named(name) || (may_list && std::ranges::count(admitters, name, &Admitter::name) == 0)) {
      continue;
    }
    Blocker& blocker = AddPolicy(diagnosis, name, "refuses");
    Quote(refusal, blocker);
    if (!may_list) blocker.next_step.clear();
  }
  if (!OnlyTheFinalizeIsLeft(diagnosis)) return;
  for (const Admitter& policy : AdmittersOf(diagnosis.cluster, diagnosis.object, FinalizeWrite())) {
    if (policy.IsPolicy() && !policy.Mutates() && !is_named(policy.name)) {
      AddPolicy(diagnosis, policy.name, kApprovesFinalize);
    }
  }
}

}  // namespace

void AddAdmissionBlockers(Diagnosis& diagnosis) {
  const std::vector<Admitter> admitters = AllAdmitters(diagnosis.cluster);
  AddPolicies(diagnosis, admitters);
  AddWebhooks(diagnosis, admitters);
}

std::string WhoApprovesRelease(Diagnosis& diagnosis, const kube::ResourceType& type) {
  const std::string names = NamesOf(
      AdmittersOf(diagnosis.cluster, diagnosis.object, {"UPDATE", type.group, type.resource}));
  return names.empty() ? "" : "; its removal needs the approval of " + names;
}

}  // namespace nsctl::tools
