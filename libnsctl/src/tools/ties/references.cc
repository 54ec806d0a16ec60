#include "tools/ties/references.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/json/serialize.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/abbreviate.h"
#include "tools/cures.h"

namespace nsctl::tools {
namespace {

constexpr const char* kStorageClasses = "storageclasses.storage.k8s.io";

struct Referrer {
  void Add(TieKind kind, Fate fate, ObjectRef inside, std::string message, std::string advice,
           SuggestedCommand cure = {}) {
    if (inside.ns.empty()) return;
    ties.push_back({kind,
                    fate,
                    {.type = type.resource,
                     .name = TextAt(object, "/metadata/name"),
                     .uid = TextAt(object, "/metadata/uid")},
                    std::move(inside),
                    std::move(message),
                    std::move(advice),
                    std::move(cure)});
  }

  ObjectCache& cluster;
  const kube::ResourceType& type;
  const Json& object;
  std::vector<Tie> ties;
};

std::string Spelt(const ObjectRef& inside) { return inside.ns + "/" + inside.name; }

const boost::json::object& FieldsAt(const Json& object, std::string_view pointer) {
  static const boost::json::object none;
  const Json* found = Find(object, pointer);
  return found != nullptr && found->is_object() ? found->get_object() : none;
}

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

void OfPolicyBinding(Referrer& from) {
  const ObjectRef parameter{.ns = TextAt(from.object, "/spec/paramRef/namespace"),
                            .name = TextAt(from.object, "/spec/paramRef/name")};
  const bool refuses = TextAt(from.object, "/spec/paramRef/parameterNotFoundAction") != "Allow";
  from.Add(TieKind::kPolicyParameter, refuses ? Fate::kBreaks : Fate::kStays, parameter,
           fmt::format("takes its parameter from {}, and without it {}",
                       parameter.name.empty() ? parameter.ns : Spelt(parameter),
                       refuses ? "refuses all that it matches" : "checks nothing"),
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

// The Secret that a class's parameter "<stem>-namespace" names, with a claim's values filled in.
ObjectRef SecretOfClass(const Json& storage_class, const std::string& stem,
                        const ObjectRef& claim) {
  const auto value = [&](const char* suffix) {
    const Json* given = FieldsAt(storage_class, "/parameters").if_contains(stem + suffix);
    return absl::StrReplaceAll(given == nullptr ? "" : TextAt(*given, ""),
                               {{"${pvc.namespace}", claim.ns}, {"${pvc.name}", claim.name}});
  };
  return {"secrets", value("-namespace"), value("-name")};
}

// The provisioner notes on the volume which Secret erases it. Older ones ask the class again.
absl::StatusOr<ObjectRef> SecretThatErases(ObjectCache& cluster, const Json& volume) {
  const std::string noted = "/metadata/annotations/volume.kubernetes.io~1provisioner-deletion-";
  if (Find(volume, noted + "secret-namespace") != nullptr) {
    return ObjectRef{"secrets", TextAt(volume, noted + "secret-namespace"),
                     TextAt(volume, noted + "secret-name")};
  }
  const auto& types = cluster.discovered().cluster_wide;
  const std::string name = TextAt(volume, "/spec/storageClassName");
  if (name.empty() || !types.contains(kStorageClasses)) return ObjectRef();
  const auto storage_class = cluster.Lookup(*types.at(kStorageClasses), "", name);
  if (absl::IsNotFound(storage_class.status())) return ObjectRef();
  if (!storage_class.ok()) return Cannot("read storage class " + name, storage_class.status());
  return SecretOfClass(**storage_class, "csi.storage.k8s.io/provisioner-secret", ClaimOf(volume));
}

void OfVolume(Referrer& from) {
  const ObjectRef claim = ClaimOf(from.object);
  const bool retained = TextAt(from.object, "/spec/persistentVolumeReclaimPolicy") == "Retain";
  const std::string phase = TextAt(from.object, "/status/phase");
  const std::string holds = fmt::format(
      "holds {} of claim {}", TextAt(from.object, "/spec/capacity/storage"), Spelt(claim));
  const std::string forget = "Or deal with its disk by hand, and remove it:";
  if (retained) {
    from.Add(TieKind::kVolume, Fate::kStays, claim, holds + ", which is retained",
             "Clear its claimRef to use it again. " + forget,
             CommandToDelete(from.type, from.object));
  } else if (phase == "Released" || phase == "Failed") {
    const std::string why = text::Abbreviate(TextAt(from.object, "/status/message"), 200);
    from.Add(TieKind::kVolume, Fate::kBreaks, claim,
             holds + ", which has not been erased" + (why.empty() ? "" : " (" + why + ")"),
             "Get its provisioner running, with any Secret that it needs. " + forget,
             CommandToDelete(from.type, from.object));
  } else {
    from.Add(TieKind::kVolume, Fate::kGoes, claim, holds + ", which is erased", "");
  }
  std::set<std::string> seen;
  for (const ObjectRef& secret : SecretsOfVolume(from.cluster, from.object).secrets) {
    if (!seen.insert(secret.ns).second) continue;
    from.Add(TieKind::kVolumeSecret, Fate::kBreaks, secret,
             fmt::format("needs Secret {}, and without it its disk may leak", Spelt(secret)),
             "Create that namespace and Secret again, until the volume has gone.");
  }
}

void OfStorageClass(Referrer& from) {
  constexpr std::string_view kSuffix = "-namespace";
  std::set<std::string> seen;
  for (const auto& parameter : FieldsAt(from.object, "/parameters")) {
    const std::string key = parameter.key();
    if (!key.ends_with("-secret-namespace")) continue;
    const ObjectRef secret =
        SecretOfClass(from.object, key.substr(0, key.size() - kSuffix.size()), {});
    if (TextAt(parameter.value(), "") != secret.ns || !seen.insert(secret.ns).second) continue;
    from.Add(TieKind::kVolumeSecret, Fate::kBreaks, secret,
             fmt::format("needs Secret {}, and without it gives no volumes", Spelt(secret)),
             "Create that namespace and Secret again, or remove it:",
             CommandToDelete(from.type, from.object));
  }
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
  Referrer from{cluster, type, object};
  if (const Reading reading = ReadingOf(type)) reading(from);
  return std::move(from.ties);
}

ObjectRef ClaimOf(const Json& volume) {
  return {"persistentvolumeclaims", TextAt(volume, "/spec/claimRef/namespace"),
          TextAt(volume, "/spec/claimRef/name"), TextAt(volume, "/spec/claimRef/uid")};
}

VolumeSecrets SecretsOfVolume(ObjectCache& cluster, const Json& volume) {
  const absl::StatusOr<ObjectRef> erases = SecretThatErases(cluster, volume);
  VolumeSecrets found{erases.status(), {erases.value_or(ObjectRef())}};
  for (const auto& source : FieldsAt(volume, "/spec")) {
    found.secrets.push_back({"secrets", TextAt(source.value(), "/secretNamespace"),
                             TextAt(source.value(), "/secretName")});
    for (const auto& field : FieldsAt(source.value(), "")) {
      if (!field.key().ends_with("ecretRef")) continue;
      found.secrets.push_back(
          {"secrets", TextAt(field.value(), "/namespace"), TextAt(field.value(), "/name")});
    }
  }
  std::erase_if(found.secrets, [](const ObjectRef& secret) { return secret.ns.empty(); });
  return found;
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
