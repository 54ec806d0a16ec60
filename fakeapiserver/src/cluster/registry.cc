// Creates and updates.
#include "cluster/registry.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "types/extensions.h"

namespace nsctl::fake {
namespace {

bool IsDnsLabel(absl::string_view text) {
  return !text.empty() && text.front() != '-' && text.back() != '-' &&
         std::all_of(text.begin(), text.end(), [](char c) {
           return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-';
         });
}

bool IsValidName(const Type& type, const std::string& name) {
  if (type.Is("namespaces")) return name.size() <= 63 && IsDnsLabel(name);
  if (type.group == "rbac.authorization.k8s.io" || type.Is(kApiServices)) {
    return !name.empty() && name != "." && name != ".." &&
           name.find_first_of("/%") == std::string::npos;
  }
  const std::vector<absl::string_view> labels = absl::StrSplit(name, '.');
  return name.size() <= 253 && std::all_of(labels.begin(), labels.end(), IsDnsLabel);
}

std::string NameFor(Cluster& cluster, const json::object& document) {
  std::string name = TextAt(document, "metadata.name");
  if (!name.empty()) return name;
  name = TextAt(document, "metadata.generateName").substr(0, 58);
  if (name.empty()) return name;
  constexpr std::string_view kAlphabet = "bcdfghjklmnpqrstvwxz2456789";
  for (int i = 0; i < 5; ++i) name += kAlphabet[cluster.random() % kAlphabet.size()];
  return name;
}

void CheckAddress(const Type& type, const std::string& ns, const json::object& document) {
  const std::string kind = TextAt(document, "kind");
  if (!kind.empty() && kind != type.kind) {
    throw BadRequest(fmt::format("{} cannot be handled as a {}", kind, type.kind));
  }
  const std::string claimed = TextAt(document, "metadata.namespace");
  if (type.namespaced && !claimed.empty() && claimed != ns) {
    throw BadRequest(
        "the namespace of the provided object does not match the namespace sent on the request");
  }
}

// NamespaceLifecycle admission.
void AdmitCreate(const Cluster& cluster, const Type& type, const std::string& ns,
                 const std::string& name) {
  if (!cluster.FindNamespace(ns)) throw NotFound("namespaces", ns);
  const auto since = cluster.terminating_since.find(ns);
  if (since == cluster.terminating_since.end() ||
      cluster.clock->Now() - since->second < cluster.config.faults.admission_lag) {
    return;
  }
  ApiError error = Forbidden(
      type.resource(), name,
      fmt::format("unable to create new content in namespace {} because it is being terminated",
                  ns));
  error.details["causes"].emplace_array().push_back(
      json::object{{"reason", "NamespaceTerminating"},
                   {"message", fmt::format("namespace {} is being terminated", ns)},
                   {"field", "metadata.namespace"}});
  throw ApiError(std::move(error));
}

void AddText(json::object& parent, std::string_view key, std::string_view text) {
  std::vector<std::string> texts = TextsAt(parent, key);
  if (std::find(texts.begin(), texts.end(), text) == texts.end()) texts.emplace_back(text);
  SetTexts(parent, key, texts);
}

void SetNameLabel(json::object& document, const std::string& name) {
  Child(Child(document, "metadata"), "labels")[kNameLabel] = name;
}

void ApplyDefaults(const Type& type, const std::string& name, json::object& document) {
  if (type.has_status && !type.Is("nodes")) document.erase("status");
  if (type.origin == Type::Origin::kCrd) {
    Child(document, "metadata")["generation"] = 1;
  } else if (type.Is("namespaces")) {
    SetNameLabel(document, name);
    AddText(Child(document, "spec"), "finalizers", "kubernetes");
    Child(document, "status")["phase"] = "Active";
  } else if (type.Is("pods")) {
    Child(document, "spec").emplace("terminationGracePeriodSeconds", 30);
    Child(document, "status")["phase"] = "Pending";
  } else if (type.Is(kClaims)) {
    AddText(Child(document, "metadata"), "finalizers", kClaimFinalizer);
    Child(document, "status")["phase"] = "Pending";
  }
}

void CheckIsCurrent(const Type& type, const Object& stored, const json::object& document) {
  const std::string name = TextAt(document, "metadata.name");
  if (name != stored.name) {
    throw BadRequest(fmt::format(
        "the name of the object ({}) does not match the name on the URL ({})", name, stored.name));
  }
  const std::string uid = TextAt(document, "metadata.uid");
  if (!uid.empty() && uid != stored.Uid()) {
    throw Conflict(
        type.resource(), name,
        fmt::format("Precondition failed: UID in precondition: {}, UID in object meta: {}", uid,
                    stored.Uid()));
  }
  const std::string version = TextAt(document, "metadata.resourceVersion");
  if (version.empty()) {
    if (type.origin == Type::Origin::kCrd || type.Is("leases.coordination.k8s.io")) {
      throw Invalid(type.resource(), name,
                    "metadata.resourceVersion: Invalid value: 0: must be specified for an update");
    }
  } else if (version != std::to_string(stored.revision)) {
    throw Conflict(type.resource(), name,
                   "the object has been modified; please apply your changes to the latest version "
                   "and try again");
  }
}

// Puts back the parts that a write to `subresource` may not change.
void KeepProtectedParts(const Type& type, std::string_view subresource, const json::object& old,
                        json::object& document) {
  const auto keep = [&](std::string_view key) {
    if (old.contains(key)) {
      document[key] = old.at(key);
    } else {
      document.erase(key);
    }
  };
  if (subresource == "status") {
    keep("spec");
    if (type.origin == Type::Origin::kCrd) {
      const json::value status = At(document, "status");
      document = old;
      document["status"] = status;
      if (status.is_null()) document.erase("status");
    }
  } else if (type.has_status) {
    keep("status");
  }
  if (type.Is("namespaces") && subresource.empty()) keep("spec");
}

// A custom object's generation counts the changes to all but its metadata and its /status.
void CountGeneration(const Type& type, const json::object& old, json::object& document) {
  const auto counted = [&](json::object parts) {
    for (const char* key : {"apiVersion", "kind", "metadata"}) parts.erase(key);
    if (type.has_status) parts.erase("status");
    return parts;
  };
  const bool changed = counted(old) != counted(document);
  Child(document, "metadata")["generation"] =
      NumberAt(old, "metadata.generation").value_or(1) + (changed ? 1 : 0);
}

void PrepareNamespaceUpdate(const Object& stored, json::object& document) {
  SetNameLabel(document, stored.name);
  SetTexts(Child(document, "spec"), "finalizers", TextsAt(document, "spec.finalizers"));
  Child(document, "status").emplace("phase", "Active");
  const std::string phase = TextAt(document, "status.phase");
  if (phase != (stored.deleted ? "Terminating" : "Active")) {
    throw Invalid("Namespace", stored.name,
                  fmt::format("status.Phase: Invalid value: \"{}\": may only be {}", phase,
                              stored.deleted ? "'Terminating' if `deletionTimestamp` is not empty"
                                             : "'Active' if `deletionTimestamp` is empty"));
  }
}

bool IsReleased(const Object& object) {
  return object.deleted && object.content->finalizers.empty() &&
         object.grace.value_or(std::chrono::seconds(0)).count() == 0;
}

}  // namespace

ObjectPtr CreateObject(Cluster& cluster, const Type& type, const std::string& ns,
                       json::object document, bool dry_run) {
  CheckAddress(type, ns, document);
  const std::string name = NameFor(cluster, document);
  if (type.namespaced) AdmitCreate(cluster, type, ns, name);
  if (!IsValidName(type, name)) {
    throw Invalid(type.kind, name,
                  name.empty() ? "metadata.name: Required value: name or generateName is required"
                               : "metadata.name: Invalid value: not a valid name for this type");
  }
  ApplyDefaults(type, name, document);
  PrepareExtension(cluster, type, name, document);
  if (type.collection->Find(ns, name)) throw AlreadyExists(type.resource(), name);

  Object object{.ns = ns,
                .name = name,
                .created = cluster.WallNow(),
                .content = Content::From(std::move(document))};
  if (dry_run) return std::make_shared<Object>(std::move(object));
  return cluster.store.Put(*type.collection, std::move(object));
}

ObjectPtr UpdateObject(Cluster& cluster, const Type& type, const ObjectPtr& stored,
                       std::string_view subresource, json::object document, bool dry_run) {
  CheckAddress(type, stored->ns, document);
  if (type.namespaced && !cluster.FindNamespace(stored->ns))
    throw NotFound("namespaces", stored->ns);
  CheckIsCurrent(type, *stored, document);
  const json::object old = stored->Document();
  KeepProtectedParts(type, subresource, old, document);
  if (type.origin == Type::Origin::kCrd) CountGeneration(type, old, document);
  const bool is_namespace = type.Is("namespaces");
  if (is_namespace) PrepareNamespaceUpdate(*stored, document);
  const bool held_by_spec = is_namespace && !TextsAt(document, "spec.finalizers").empty();

  auto updated = std::make_shared<Object>(*stored);
  updated->content = Content::From(std::move(document));
  const std::vector<std::string>& had = stored->content->finalizers;
  for (const std::string& finalizer : updated->content->finalizers) {
    if (stored->deleted && std::find(had.begin(), had.end(), finalizer) == had.end()) {
      throw Invalid(type.kind, stored->name,
                    "metadata.finalizers: Forbidden: no new finalizers can be added if the object "
                    "is being deleted");
    }
  }
  if (dry_run) return updated;
  if (IsReleased(*updated) && !held_by_spec) {
    cluster.store.Remove(*type.collection, stored);
    return updated;
  }
  if (updated->Document() == old) return stored;
  return cluster.store.Put(*type.collection, *updated);
}

void DropFinalizer(Cluster& cluster, Collection& collection, const ObjectPtr& stored,
                   std::string_view finalizer) {
  std::vector<std::string> finalizers = stored->content->finalizers;
  if (std::erase(finalizers, finalizer) == 0) return;
  json::object document = stored->Document();
  SetTexts(Child(document, "metadata"), "finalizers", finalizers);
  Object updated = *stored;
  updated.content = Content::From(std::move(document));
  if (IsReleased(updated)) {
    cluster.store.Remove(collection, stored);
  } else {
    cluster.store.Put(collection, std::move(updated));
  }
}

}  // namespace nsctl::fake
