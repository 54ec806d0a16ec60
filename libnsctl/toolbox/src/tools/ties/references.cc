#include "tools/ties/references.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/json/serialize.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/abbreviate.h"
#include "tools/admission_rules.h"
#include "tools/cures.h"
#include "tools/ties/storage.h"

namespace nsctl::tools {
namespace {

void OfWebhooks(Referrer& from) {
  struct Calls {
    ObjectRef service;
    std::set<std::string> operations;
    std::set<std::string> resources;
  };
  std::map<std::string, Calls> by_namespace;
  for (const Json& webhook : ItemsAt(from.object, "/webhooks")) {
    const ObjectRef service = ServiceCalledBy(webhook, "/clientConfig");
    Calls& calls = by_namespace.try_emplace(service.ns, Calls{service}).first->second;
    if (TextAt(webhook, "/failurePolicy") == "Ignore") continue;
    for (const Json& rule : ItemsAt(webhook, "/rules")) {
      for (const std::string& operation : TextsAt(rule, "/operations")) {
        calls.operations.insert(operation == "*" ? "write" : absl::AsciiStrToLower(operation));
      }
      for (const std::string& resource : TextsAt(rule, "/resources")) {
        calls.resources.insert(resource.starts_with('*') ? "any type" : resource);
      }
    }
  }
  for (const auto& entry : by_namespace) {
    const Calls& calls = entry.second;
    const bool refuses = !calls.resources.empty();
    const std::string resources = fmt::format("{}", fmt::join(calls.resources, ", "));
    from.Add(
        TieKind::kWebhook, refuses ? Fate::kBreaks : Fate::kStays, calls.service,
        fmt::format("calls Service {}, and without it {}", Spelt(calls.service),
                    refuses ? fmt::format("refuses to {} {}", fmt::join(calls.operations, " or "),
                                          text::Abbreviate(resources, 80))
                            : "checks nothing"),
        "Install its server again, or remove it:",
        CommandToPrune(from.type, from.object, "/webhooks", [&entry](const Json& webhook) {
          return ServiceCalledBy(webhook, "/clientConfig").ns == entry.first;
        }));
  }
}

void OfApiService(Referrer& from) {
  const ObjectRef service = ServiceCalledBy(from.object, "/spec");
  from.Add(TieKind::kApiService, Fate::kBreaks, service,
           fmt::format("calls Service {}, and without it holds up every namespace's deletion",
                       Spelt(service)),
           "Install its server again, or remove it, which abandons what it stored:",
           CommandToDelete(from.type, from.object));
}

// A CRD's schema can be megabytes, so it is read only if its metadata does not rule a webhook out.
void OfCrd(Referrer& from) {
  const Json* managed = Find(from.object, "/metadata/managedFields");
  const std::string fields = managed == nullptr ? "" : boost::json::serialize(*managed);
  if (fields.find("\"f:versions\"") != std::string::npos &&
      fields.find("\"f:conversionReviewVersions\"") == std::string::npos) {
    return;
  }
  const Json& crd =
      from.cluster.GetOrNull(from.type.ObjectPath("", TextAt(from.object, "/metadata/name")));
  const ObjectRef service = ServiceCalledBy(crd, "/spec/conversion/webhook/clientConfig");
  from.Add(
      TieKind::kConversionWebhook, Fate::kBreaks, service,
      fmt::format("calls Service {}, and without it cannot convert its objects", Spelt(service)),
      "Install its server again or, if its versions differ in name only, stop converting:",
      CommandToMerge(from.type, crd,
                     ParseJson(R"({"conversion": {"strategy": "None", "webhook": null}})")));
}

// A missing parameter is an error of the policy, so its failurePolicy decides, and not the
// binding's validationActions. A policy that cannot be read is taken to refuse.
bool RefusesWithoutParameter(Referrer& from) {
  if (TextAt(from.object, "/spec/paramRef/parameterNotFoundAction") == "Allow") return false;
  const auto& types = from.cluster.discovered().cluster_wide;
  const auto type = types.find(AdmissionType(from.type.resource.starts_with("mutating")
                                                 ? "mutatingadmissionpolicies"
                                                 : "validatingadmissionpolicies"));
  if (type == types.end()) return true;
  const auto policy =
      from.cluster.Lookup(*type->second, "", TextAt(from.object, "/spec/policyName"));
  if (!policy.ok()) return !absl::IsNotFound(policy.status());
  return Find(**policy, "/spec/paramKind") != nullptr &&
         TextAt(**policy, "/spec/failurePolicy") != "Ignore";
}

void OfPolicyBinding(Referrer& from) {
  const ObjectRef parameter{.ns = TextAt(from.object, "/spec/paramRef/namespace"),
                            .name = TextAt(from.object, "/spec/paramRef/name")};
  if (parameter.ns.empty()) return;
  const bool refuses = RefusesWithoutParameter(from);
  from.Add(TieKind::kPolicyParameter, refuses ? Fate::kBreaks : Fate::kStays, parameter,
           fmt::format("takes its parameter from {}, and without it {}",
                       parameter.name.empty() ? parameter.ns : Spelt(parameter),
                       refuses ? "refuses all that it matches" : "does not refuse"),
           "Point its paramRef elsewhere, or remove it:", CommandToDelete(from.type, from.object));
}

ObjectRef AccountOf(const Json& subject) {
  const std::string name = TextAt(subject, "/name");
  const std::string kind = TextAt(subject, "/kind");
  if (kind == "ServiceAccount") return {"serviceaccounts", TextAt(subject, "/namespace"), name};
  const std::vector<std::string> parts = absl::StrSplit(name, ':');
  if (kind == "User" && parts.size() == 4 && name.starts_with("system:serviceaccount:")) {
    return {"serviceaccounts", parts[2], parts[3]};
  }
  if (kind == "Group" && parts.size() == 3 && name.starts_with("system:serviceaccounts:")) {
    return {"serviceaccounts", parts[2], "*"};
  }
  return {};
}

void OfRoleBinding(Referrer& from) {
  std::set<std::string> seen;
  for (const Json& subject : ItemsAt(from.object, "/subjects")) {
    const ObjectRef account = AccountOf(subject);
    if (!seen.insert(account.ns).second) continue;
    from.Add(TieKind::kBinding, Fate::kStays, account,
             fmt::format("grants {} to account {}, and so to the name's next owner",
                         TextAt(from.object, "/roleRef/name"), Spelt(account)),
             "To take that back:",
             CommandToPrune(from.type, from.object, "/subjects", [&account](const Json& other) {
               return AccountOf(other).ns == account.ns;
             }));
  }
}

// No command is offered. The release may have workloads in other namespaces that still need it.
void OfHelmRelease(Referrer& from) {
  const std::string noted = "/metadata/annotations/meta.helm.sh~1release-";
  const ObjectRef release{.ns = TextAt(from.object, noted + "namespace"),
                          .name = TextAt(from.object, noted + "name")};
  from.Add(
      TieKind::kHelmRelease, Fate::kStays, release,
      fmt::format("belongs to Helm release {}, so no other release can install it", Spelt(release)),
      "Install that release again, which adopts it, and then run `helm uninstall`.");
}

using Reading = void (*)(Referrer&);

Reading ReadingOf(const kube::ResourceType& type) {
  static const std::map<std::string, Reading> readings = {
      {"mutatingwebhookconfigurations.admissionregistration.k8s.io", OfWebhooks},
      {"validatingwebhookconfigurations.admissionregistration.k8s.io", OfWebhooks},
      {"mutatingadmissionpolicybindings.admissionregistration.k8s.io", OfPolicyBinding},
      {"validatingadmissionpolicybindings.admissionregistration.k8s.io", OfPolicyBinding},
      {"apiservices.apiregistration.k8s.io", OfApiService},
      {"customresourcedefinitions.apiextensions.k8s.io", OfCrd},
      {"clusterrolebindings.rbac.authorization.k8s.io", OfRoleBinding},
      {"persistentvolumes", OfVolume},
      {"volumesnapshotcontents.snapshot.storage.k8s.io", OfSnapshotContent},
      {"volumegroupsnapshotcontents.groupsnapshot.storage.k8s.io", OfSnapshotContent},
      {"volumesnapshotclasses.snapshot.storage.k8s.io", OfStorageClass},
      {"volumegroupsnapshotclasses.groupsnapshot.storage.k8s.io", OfStorageClass},
      {kStorageClasses, OfStorageClass}};
  const auto found = readings.find(type.Name());
  return found == readings.end() ? nullptr : found->second;
}

}  // namespace

bool IsReadWhole(const kube::ResourceType& type) {
  const Reading reading = ReadingOf(type);
  return reading != nullptr && reading != OfCrd;
}

std::vector<Tie> ReferencesOf(ObjectCache& cluster, const kube::ResourceType& type,
                              const Json& object) {
  const Reading reading = ReadingOf(type);
  Referrer from{cluster, type, object, reading != nullptr ? type.resource : type.Name()};
  if (reading != nullptr) reading(from);
  OfHelmRelease(from);
  return std::move(from.ties);
}

ObjectRef ServiceCalledBy(const Json& owner, const std::string& pointer) {
  const std::vector<std::string> url =
      absl::StrSplit(TextAt(owner, pointer + "/url"), absl::ByAnyChar(":/"), absl::SkipEmpty());
  if (url.size() > 1) {
    const std::vector<std::string> host = absl::StrSplit(url[1], '.');
    if (host.size() > 2 && host[2] == "svc") return {"services", host[1], host[0]};
  }
  return {"services", TextAt(owner, pointer + "/service/namespace"),
          TextAt(owner, pointer + "/service/name")};
}

}  // namespace nsctl::tools
