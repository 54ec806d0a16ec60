#include "types/extensions.h"

#include "cluster/registry.h"

namespace nsctl::fake {
namespace {

void AddCondition(const Cluster& cluster, json::object& document, std::string_view type, bool holds,
                  std::string_view reason, std::string_view message) {
  json::value& conditions = Child(document, "status")["conditions"];
  if (!conditions.is_array()) conditions.emplace_array();
  conditions.get_array().push_back(
      json::object{{"type", type},
                   {"status", holds ? "True" : "False"},
                   {"lastTransitionTime", Timestamp(cluster.WallNow())},
                   {"reason", reason},
                   {"message", message}});
}

void SetAvailability(const Cluster& cluster, json::object& api_service, bool up) {
  api_service.erase("status");
  if (!At(api_service, "spec.service").is_object()) {
    AddCondition(cluster, api_service, "Available", true, "Local",
                 "Local APIServices are always available");
  } else if (up) {
    AddCondition(cluster, api_service, "Available", true, "Passed", "all checks passed");
  } else {
    AddCondition(cluster, api_service, "Available", false, "ServiceNotFound",
                 "service/" + TextAt(api_service, "spec.service.name") + " in " +
                     Quoted(TextAt(api_service, "spec.service.namespace")) + " is not present");
  }
}

Collection& CollectionOf(const Cluster& cluster, std::string_view builtin) {
  return *cluster.FindType(builtin)->collection;
}

// Makes the catalog serve what the named CRD says, or nothing if it is gone.
void ServeCrd(Cluster& cluster, const std::string& name, bool listed) {
  std::vector<Type> touched;
  for (const TypePtr& type : cluster.catalog.Find(name)) {
    cluster.catalog.Remove(*type);
    touched.push_back(*type);
  }
  if (const ObjectPtr crd = CollectionOf(cluster, kCrds).Find({}, name)) {
    const json::object document = crd->Document();
    const bool namespaced = TextAt(document, "spec.scope") == "Namespaced";
    for (const json::object& version : ObjectsAt(document, "spec.versions")) {
      if (At(version, "served") != json::value(true)) continue;
      touched.push_back({.group = name.substr(name.find('.') + 1),
                         .version = TextAt(version, "name"),
                         .plural = name.substr(0, name.find('.')),
                         .kind = TextAt(document, "spec.names.kind"),
                         .short_names = TextsAt(document, "spec.names.shortNames"),
                         .singular = TextAt(document, "spec.names.singular"),
                         .namespaced = namespaced,
                         .has_status = At(version, "subresources.status").is_object(),
                         .origin = Type::Origin::kCrd,
                         .listed = listed,
                         .collection = cluster.store.Open(name, namespaced)});
      cluster.catalog.Add(touched.back());
    }
  } else {
    cluster.store.Drop(name);
  }
  for (const Type& type : touched) SyncLocalApiService(cluster, type.group, type.version);
}

// Deletes the objects of a deleted CRD, and lets it go once they are gone.
void CleanUpCrd(Cluster& cluster, const std::string& name) {
  Collection& crds = CollectionOf(cluster, kCrds);
  const ObjectPtr crd = crds.Find({}, name);
  if (!crd || !crd->deleted) return;
  if (const TypePtr type = cluster.FindType(name)) {
    const Collection::Index objects = type->collection->objects;
    for (const auto& [key, object] : objects) {
      try {
        DeleteObject(cluster, *type, object, {});
      } catch (const ApiError&) {
        break;  // A webhook refused; the retry below covers it.
      }
    }
    if (!type->collection->objects.empty()) {
      cluster.After(std::chrono::seconds(5), [&cluster, name] { CleanUpCrd(cluster, name); });
      return;
    }
  }
  DropFinalizer(cluster, crds, crd, kCrdFinalizer);
}

void SyncCrd(Cluster& cluster, const StoredChange& change) {
  const std::string name = change.latest().name;
  const Duration lag = cluster.config.faults.discovery_lag;
  const bool lags = !change.before && lag > Duration::zero();
  ServeCrd(cluster, name, !lags);
  if (lags) cluster.After(lag, [&cluster, name] { ServeCrd(cluster, name, true); });
  if (change.before && change.after && change.after->deleted && !change.before->deleted) {
    cluster.After({}, [&cluster, name] { CleanUpCrd(cluster, name); });
  }
}

void SyncRemoteApiService(Cluster& cluster, const StoredChange& change) {
  if (change.before && change.after) return;
  const json::object document = change.latest().Document();
  if (!At(document, "spec.service").is_object()) return;
  const std::string group = TextAt(document, "spec.group");
  const std::string version = TextAt(document, "spec.version");
  if (change.after) {
    // Nothing stands behind it, unless InstallAggregatedApi goes on to say so.
    cluster.catalog.SetRemote(group, version, /*down=*/true);
  } else if (const Catalog::Version* served = cluster.catalog.FindVersion(group, version)) {
    for (const auto& [plural, type] : served->types) cluster.store.Drop(type->resource());
    cluster.catalog.RemoveVersion(group, version);
  }
}

void PrepareCrd(const Cluster& cluster, const std::string& name, json::object& document) {
  const std::string group = TextAt(document, "spec.group");
  const std::string scope = TextAt(document, "spec.scope");
  const auto require = [&](bool holds, std::string_view why) {
    if (!holds) throw Invalid("CustomResourceDefinition", name, why);
  };
  require(name == TextAt(document, "spec.names.plural") + "." + group,
          R"(metadata.name: must be spec.names.plural+"."+spec.group)");
  require(group.find('.') != std::string::npos,
          "spec.group: should be a domain with at least one dot");
  require(scope == "Namespaced" || scope == "Cluster", "spec.scope: must be Cluster or Namespaced");
  require(!TextAt(document, "spec.names.kind").empty(), "spec.names.kind: Required value");
  require(!ObjectsAt(document, "spec.versions").empty(), "spec.versions: Required value");
  const TypePtr existing = cluster.FindType(name);
  if (existing && existing->origin != Type::Origin::kCrd) {
    throw Unimplemented("a CRD that shadows another type");
  }
  Child(document, "status")["acceptedNames"] = json::value(At(document, "spec.names"));
  AddCondition(cluster, document, "NamesAccepted", true, "NoConflicts", "no conflicts found");
  AddCondition(cluster, document, "Established", true, "InitialNamesAccepted",
               "the initial names have been accepted");
}

void PrepareApiService(const Cluster& cluster, const std::string& name, json::object& document) {
  const std::string group = TextAt(document, "spec.group");
  const std::string version = TextAt(document, "spec.version");
  if (name != version + "." + group) {
    throw Invalid("APIService", name, R"(metadata.name: must be spec.version+"."+spec.group)");
  }
  const Catalog::Version* served = cluster.catalog.FindVersion(group, version);
  if (served != nullptr && !served->remote && At(document, "spec.service").is_object()) {
    throw Unimplemented("an APIService that shadows a local API");
  }
  SetAvailability(cluster, document, false);
}

}  // namespace

void PrepareExtension(const Cluster& cluster, const Type& type, const std::string& name,
                      json::object& document) {
  if (type.Is(kCrds)) {
    PrepareCrd(cluster, name, document);
  } else if (type.Is(kApiServices)) {
    PrepareApiService(cluster, name, document);
  } else if (type.origin == Type::Origin::kCrd &&
             CollectionOf(cluster, kCrds).terminating.contains(KeyOf({}, type.resource()))) {
    throw Forbidden(type.resource(), name,
                    "create not allowed while custom resource definition is terminating");
  }
}

void SyncExtensions(Cluster& cluster, const Collection& collection, const StoredChange& change) {
  if (collection.resource == kCrds) SyncCrd(cluster, change);
  if (collection.resource == kApiServices) SyncRemoteApiService(cluster, change);
}

void SyncLocalApiService(Cluster& cluster, const std::string& group, const std::string& version) {
  const Catalog::Version* served = cluster.catalog.FindVersion(group, version);
  const bool wanted = served != nullptr && served->listed();
  const TypePtr type = cluster.FindType(kApiServices);
  const std::string name = version + "." + group;
  const ObjectPtr stored = type->collection->Find({}, name);
  if (stored && !wanted) cluster.store.Remove(*type->collection, stored);
  if (stored || !wanted) return;

  json::object document;
  Child(Child(document, "metadata"), "labels")["kube-aggregator.kubernetes.io/automanaged"] =
      "true";
  document["spec"] =
      json::object{{"version", version}, {"groupPriorityMinimum", 1000}, {"versionPriority", 100}};
  if (!group.empty()) Child(document, "spec")["group"] = group;
  SetAvailability(cluster, document, true);
  cluster.store.Put(
      *type->collection,
      {.name = name, .created = cluster.WallNow(), .content = Content::From(std::move(document))});
}

void SetRemoteUp(Cluster& cluster, const std::string& group, const std::string& version, bool up) {
  cluster.catalog.SetRemote(group, version, !up);
  Collection& api_services = CollectionOf(cluster, kApiServices);
  const ObjectPtr stored = api_services.Find({}, version + "." + group);
  if (!stored) return;
  json::object document = stored->Document();
  SetAvailability(cluster, document, up);
  Object updated = *stored;
  updated.content = Content::From(std::move(document));
  cluster.store.Put(api_services, std::move(updated));
}

}  // namespace nsctl::fake
