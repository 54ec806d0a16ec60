#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "absl/strings/str_split.h"
#include "base/abbreviate.h"
#include "nsctl/text.h"
#include "tools/explain/blockers.h"
#include "tools/ties/references.h"

namespace nsctl::tools {
namespace {

constexpr const char* kApiServicesPath = "/apis/apiregistration.k8s.io/v1/apiservices/";

std::string ApiServiceName(const kube::FailedGroup& api) {
  return api.group_version.substr(api.group_version.rfind('/') + 1) + "." + api.group;
}

// Discovery says only that an API is stale, and the APIService's health check does not verify the
// server's certificate. A request that is passed on to the server gives the real error.
const absl::Status& AskApi(Diagnosis& diagnosis, const kube::FailedGroup& api) {
  const std::string version = api.group_version.substr(api.group_version.rfind('/') + 1);
  return diagnosis.cluster.Probe("/apis/" + text::PercentEncode(api.group) + "/" +
                                 text::PercentEncode(version));
}

// For a blocker whose Service is lost, the cure is that of its tie.
void TakeCure(Diagnosis& diagnosis, const std::string& type, const Json& object, Blocker& blocker) {
  const auto& types = diagnosis.cluster.discovered().cluster_wide;
  if (!types.contains(type)) return;
  for (const Tie& tie : ReferencesOf(diagnosis.cluster, *types.at(type), object)) {
    if (tie.inside.type != "services" || !diagnosis.HasLost(tie.inside)) continue;
    blocker.advice = tie.advice;
    blocker.next_step = tie.cure;
  }
}

Blocker DeadApi(Diagnosis& diagnosis, const kube::FailedGroup& api) {
  const std::string name = ApiServiceName(api);
  const Json& api_service =
      diagnosis.cluster.GetOrNull(kApiServicesPath + text::PercentEncode(name));
  Blocker blocker{.kind = BlockerKind::kDeadApi,
                  .type = "apiservices",
                  .name = name,
                  .cause = fmt::format("APIService {} is down", name)};
  std::string cause;
  for (const Json& condition : ItemsAt(api_service, "/status/conditions")) {
    if (TextAt(condition, "/type") == "Available" && TextAt(condition, "/status") != "True") {
      cause = text::Abbreviate(TextAt(condition, "/message"), 400);
      blocker.since = text::ParseTimestamp(TextAt(condition, "/lastTransitionTime"));
    }
  }
  bool answers = false;
  if (cause.empty()) {
    const absl::Status& asked = AskApi(diagnosis, api);
    answers = asked.ok();
    cause = answers || absl::IsPermissionDenied(asked) ? api.cause
                                                       : text::Abbreviate(MessageOf(asked), 400);
  }
  const bool is_stateless = diagnosis.cluster.client().IsStateless(api.group);
  blocker.message =
      blocker.cause + (is_stateless ? " and stores nothing, but the controller waits for it"
                                    : " and may hold objects");
  Quote(cause, blocker);
  NameBackend(diagnosis.name, ServiceCalledBy(api_service, "/spec"), blocker);
  blocker.advice = answers
                       ? "Its server answers now. If this lasts, that server's discovery document "
                         "is at fault, so upgrade or restart it."
                       : "Repair its server, or delete the APIService if it was uninstalled.";
  if (is_stateless) {
    SuggestSweep(
        diagnosis,
        "Or, once `nsctl fence --apply` has installed the fence, let nsctl finish:", blocker);
  } else {
    blocker.advice += " If it stores nothing, add its group to --stateless-groups.";
  }
  if (blocker.next_step.empty()) {
    TakeCure(diagnosis, "apiservices.apiregistration.k8s.io", api_service, blocker);
  }
  return blocker;
}

// The stateless APIs that the namespace's controller says it waits for, unless they have recovered.
std::vector<kube::FailedGroup> AwaitedStatelessApis(Diagnosis& diagnosis) {
  std::vector<kube::FailedGroup> apis;
  const std::string recorded = diagnosis.Condition("NamespaceDeletionDiscoveryFailure");
  for (const absl::string_view word : absl::StrSplit(recorded, absl::ByAnyChar(" :,"))) {
    const std::string version(word);
    const kube::FailedGroup api{version.substr(0, version.find('/')), version, "discovery failed"};
    if (!diagnosis.cluster.client().IsStateless(api.group)) continue;
    const auto& api_service =
        diagnosis.cluster.Get(kApiServicesPath + text::PercentEncode(ApiServiceName(api)));
    const bool is_available =
        api_service.ok() &&
        std::ranges::any_of(ItemsAt(*api_service, "/status/conditions"), [](const Json& condition) {
          return TextAt(condition, "/type") == "Available" &&
                 TextAt(condition, "/status") == "True";
        });
    if (absl::IsNotFound(api_service.status())) continue;
    if (!is_available || !AskApi(diagnosis, api).ok()) apis.push_back(api);
  }
  return apis;
}

Blocker FailedType(Diagnosis& diagnosis, const std::string& type, const absl::Status& error) {
  if (absl::IsPermissionDenied(error)) return Unlistable(type, error);
  const Json& crd = diagnosis.cluster.GetOrNull(
      "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + text::PercentEncode(type));
  if (TextAt(crd, "/spec/conversion/strategy") != "Webhook") {
    return Unlistable(type, error);
  }
  Blocker blocker{.kind = BlockerKind::kConversionWebhook,
                  .type = "customresourcedefinitions",
                  .name = type,
                  .advice = "Repair the webhook, or change the CRD's spec.conversion:",
                  .next_step = Kubectl({"edit"}, "customresourcedefinitions/" + type),
                  .cause = fmt::format("CRD {} needs its conversion webhook", type)};
  blocker.message = blocker.cause + " and cannot be read";
  Quote(MessageOf(error), blocker);
  NameBackend(diagnosis.name, ServiceCalledBy(crd, "/spec/conversion/webhook/clientConfig"),
              blocker);
  TakeCure(diagnosis, "customresourcedefinitions.apiextensions.k8s.io", crd, blocker);
  return blocker;
}

}  // namespace

Blocker Unlistable(const std::string& type, const absl::Status& error) {
  const bool is_refused = absl::IsPermissionDenied(error);
  Blocker blocker{.kind = BlockerKind::kUnreadableType,
                  .type = type,
                  .message = type + " cannot be listed, so any may remain",
                  .advice = is_refused
                                ? "Ask again as someone who may list them."
                                : "No controller can delete them until that error is mended.",
                  .cause = is_refused ? kMayNotList : type + " cannot be listed"};
  Quote(MessageOf(error), blocker);
  return blocker;
}

void AddApiBlockers(Diagnosis& diagnosis) {
  std::set<std::string> dead;
  const auto add_dead = [&](const kube::FailedGroup& api) {
    if (!dead.insert(api.group_version).second) return;
    diagnosis.blockers.push_back(DeadApi(diagnosis, api));
  };
  std::ranges::for_each(diagnosis.cluster.discovered().failed, add_dead);
  for (const auto& [name, content] : diagnosis.contents) {
    if (content.status.ok()) continue;
    const kube::ResourceType& type = *content.type;
    // Discovery learns late that an API has died.
    if (type.aggregated && absl::IsUnavailable(content.status)) {
      add_dead({type.group, type.group + "/" + type.version, MessageOf(content.status)});
    } else {
      diagnosis.blockers.push_back(FailedType(diagnosis, name, content.status));
    }
  }
  std::ranges::for_each(AwaitedStatelessApis(diagnosis), add_dead);
}

}  // namespace nsctl::tools
