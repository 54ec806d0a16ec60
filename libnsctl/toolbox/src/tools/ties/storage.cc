#include "tools/ties/storage.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "absl/strings/str_replace.h"
#include "base/abbreviate.h"
#include "tools/cures.h"
#include "tools/recorded_errors.h"

namespace nsctl::tools {
namespace {

const boost::json::object& FieldsAt(const Json& object, std::string_view pointer) {
  static const boost::json::object none;
  const Json* found = Find(object, pointer);
  return found != nullptr && found->is_object() ? found->get_object() : none;
}

ObjectRef ReferenceAt(const Json& object, const std::string& pointer, std::string type) {
  return {std::move(type), TextAt(object, pointer + "/namespace"),
          TextAt(object, pointer + "/name"), TextAt(object, pointer + "/uid")};
}

// The Secret of a pair of parameters or annotations. The key for its name is the key for its
// namespace, less "space".
ObjectRef SecretIn(const boost::json::object& fields, const std::string& namespace_key) {
  const auto value = [&fields](const std::string& key) {
    const Json* given = fields.if_contains(key);
    return given == nullptr ? "" : TextAt(*given, "");
  };
  return {"secrets", value(namespace_key),
          value(namespace_key.substr(0, namespace_key.rfind("space")))};
}

// The provisioner notes on the volume which Secret erases it. Older ones ask the class again.
absl::StatusOr<ObjectRef> SecretThatErases(ObjectCache& cluster, const Json& volume) {
  constexpr const char* kNote = "volume.kubernetes.io/provisioner-deletion-secret-namespace";
  const boost::json::object& notes = FieldsAt(volume, "/metadata/annotations");
  if (notes.contains(kNote)) return SecretIn(notes, kNote);
  const auto& types = cluster.discovered().cluster_wide;
  const std::string name = TextAt(volume, "/spec/storageClassName");
  if (name.empty() || !types.contains(kStorageClasses)) return ObjectRef();
  const auto storage_class = cluster.Lookup(*types.at(kStorageClasses), "", name);
  if (absl::IsNotFound(storage_class.status())) return ObjectRef();
  if (!storage_class.ok()) return Cannot("read storage class " + name, storage_class.status());
  const ObjectRef claim = ClaimOf(volume);
  const std::map<std::string, std::string> values = {
      {"${pvc.namespace}", claim.ns},
      {"${pvc.name}", claim.name},
      {"${pv.name}", TextAt(volume, "/metadata/name")}};
  for (const char* key : {"csi.storage.k8s.io/provisioner-secret-namespace",
                          "csiProvisionerSecretNamespace", "csi.storage.k8s.io/secret-namespace"}) {
    const ObjectRef secret = SecretIn(FieldsAt(**storage_class, "/parameters"), key);
    if (secret.ns.empty()) continue;
    return ObjectRef{secret.type, absl::StrReplaceAll(secret.ns, values),
                     absl::StrReplaceAll(secret.name, values)};
  }
  return ObjectRef();
}

bool IsRetainedVolume(const Json& volume) {
  return TextAt(volume, "/spec/persistentVolumeReclaimPolicy") == "Retain";
}

// Kubernetes cannot delete these kinds itself, and no provisioner has said that it made this one.
bool LacksDeleter(const Json& volume) {
  constexpr std::array kSources = {"nfs", "local", "iscsi", "fc"};
  return TextAt(volume, "/spec/persistentVolumeReclaimPolicy") == "Delete" &&
         !FieldsAt(volume, "/metadata/annotations").contains("pv.kubernetes.io/provisioned-by") &&
         std::ranges::any_of(kSources, [&volume](const char* source) {
           return FieldsAt(volume, "/spec").contains(source);
         });
}

void AddFateOfVolume(Referrer& from) {
  const ObjectRef claim = ClaimOf(from.object);
  const std::string phase = TextAt(from.object, "/status/phase");
  const std::string holds = fmt::format(
      "holds {} of claim {}", TextAt(from.object, "/spec/capacity/storage"), Spelt(claim));
  const std::string forget = "Or deal with its disk by hand, and remove it:";
  if (claim.uid.empty() && !IsRetainedVolume(from.object)) {
    from.Add(
        TieKind::kVolume, Fate::kStays, claim,
        fmt::format("is set aside for claim {}, and so for the name's next owner", Spelt(claim)),
        "Clear its claimRef to offer it to any claim.");
  } else if (IsRetainedVolume(from.object) || LacksDeleter(from.object)) {
    from.Add(TieKind::kVolume, Fate::kStays, claim,
             holds + (LacksDeleter(from.object) ? ", which no provisioner erases"
                                                : ", which is retained"),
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
}

}  // namespace

void OfVolume(Referrer& from) {
  AddFateOfVolume(from);
  const char* harm = IsErasedWithItsClaim(from.object) ? "may leak" : "may be out of reach";
  std::set<std::string> seen;
  for (const ObjectRef& secret : SecretsOfVolume(from.cluster, from.object).secrets) {
    if (!seen.insert(secret.ns).second) continue;
    from.Add(TieKind::kVolumeSecret, Fate::kBreaks, secret,
             fmt::format("needs Secret {}, and without it its disk {}", Spelt(secret), harm),
             "Create that namespace and Secret again, until the volume has gone.");
  }
}

void OfSnapshotContent(Referrer& from) {
  const std::string& group = from.type.group;
  const ObjectRef snapshot =
      group.starts_with("group")
          ? ReferenceAt(from.object, "/spec/volumeGroupSnapshotRef",
                        "volumegroupsnapshots." + group)
          : ReferenceAt(from.object, "/spec/volumeSnapshotRef", "volumesnapshots." + group);
  const std::string holds = "holds the backup of snapshot " + Spelt(snapshot);
  const bool is_retained = TextAt(from.object, "/spec/deletionPolicy") != "Delete";
  if (snapshot.uid.empty()) {
    from.Add(TieKind::kSnapshot, Fate::kStays, snapshot,
             fmt::format("is set aside for snapshot {}, and so for the name's next owner",
                         Spelt(snapshot)),
             "Remove it if no restore is planned.");
  } else if (is_retained) {
    from.Add(TieKind::kSnapshot, Fate::kStays, snapshot, holds + ", which is retained",
             "To forget it, and leave its data with the storage system:",
             CommandToDelete(from.type, from.object));
  } else if (IsTerminating(from.object)) {
    const std::string why = ErrorInStatus(from.object);
    from.Add(TieKind::kSnapshot, Fate::kBreaks, snapshot,
             holds + ", which has not been erased" + (why.empty() ? "" : " (" + why + ")"),
             "Get its CSI driver running, with any Secret that it needs.");
  } else {
    from.Add(TieKind::kSnapshot, Fate::kGoes, snapshot, holds + ", which is erased", "");
  }
  if (is_retained) return;
  const ObjectRef secret = SecretIn(
      FieldsAt(from.object, "/metadata/annotations"),
      group.substr(0, group.find('.')) + ".storage.kubernetes.io/deletion-secret-namespace");
  from.Add(TieKind::kVolumeSecret, Fate::kBreaks, secret,
           fmt::format("needs Secret {}, and without it cannot be erased", Spelt(secret)),
           "Create that namespace and Secret again, until the snapshot has gone.");
}

void OfStorageClass(Referrer& from) {
  const boost::json::object& parameters = FieldsAt(from.object, "/parameters");
  std::set<std::string> seen;
  for (const auto& parameter : parameters) {
    const std::string key = parameter.key();
    // The second form is that of older provisioners, and of the drivers that were built in.
    if (!key.ends_with("secret-namespace") && !key.ends_with("ecretNamespace")) continue;
    const ObjectRef secret = SecretIn(parameters, key);
    // A template stands for a different namespace each time.
    if (secret.ns.find("${") != std::string::npos || !seen.insert(secret.ns).second) continue;
    from.Add(TieKind::kVolumeSecret, Fate::kBreaks, secret,
             fmt::format("needs Secret {}, and without it gives no {}", Spelt(secret),
                         from.type.Name() == kStorageClasses ? "volumes" : "snapshots"),
             "Create that namespace and Secret again, or remove it:",
             CommandToDelete(from.type, from.object));
  }
}

ObjectRef ClaimOf(const Json& volume) {
  return ReferenceAt(volume, "/spec/claimRef", "persistentvolumeclaims");
}

bool IsErasedWithItsClaim(const Json& volume) {
  return !ClaimOf(volume).uid.empty() && !IsRetainedVolume(volume) && !LacksDeleter(volume);
}

VolumeSecrets SecretsOfVolume(ObjectCache& cluster, const Json& volume) {
  const absl::StatusOr<ObjectRef> erases = SecretThatErases(cluster, volume);
  VolumeSecrets found{erases.status(), {erases.value_or(ObjectRef())}};
  for (const auto& source : FieldsAt(volume, "/spec")) {
    found.secrets.push_back(SecretIn(FieldsAt(source.value(), ""), "secretNamespace"));
    for (const auto& field : FieldsAt(source.value(), "")) {
      if (field.key().ends_with("ecretRef")) {
        found.secrets.push_back(ReferenceAt(field.value(), "", "secrets"));
      }
    }
  }
  std::erase_if(found.secrets, [](const ObjectRef& secret) { return secret.ns.empty(); });
  return found;
}

}  // namespace nsctl::tools
