#include "tools/ties/ties.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "tools/namespaces.h"
#include "tools/ties/references.h"

namespace nsctl::tools {
namespace {

constexpr const char* kOwners = "/metadata/ownerReferences";

struct WideObject {
  ObjectRef Ref() const {
    return {
        .type = type.group.ends_with(".k8s.io") && IsReadWhole(type) ? type.resource : type.Name(),
        .name = TextAt(json, "/metadata/name"),
        .uid = TextAt(json, "/metadata/uid")};
  }
  bool IsNamespace() const { return type.Name() == "namespaces"; }

  const kube::ResourceType& type;
  const Json& json;
};

// By UID.
using WideObjects = std::map<std::string, WideObject>;

WideObjects ReadClusterWide(ObjectCache& cluster, std::vector<Unreadable>& unchecked) {
  using enum ObjectCache::Detail;
  WideObjects objects;
  for (const auto& [name, type] : cluster.discovered().cluster_wide) {
    const auto& [status, items] =
        cluster.List(type->CollectionPath(), IsReadWhole(*type) ? kWhole : kMetadata);
    if (!status.ok()) unchecked.push_back(UnreadableFrom(name, status));
    for (const Json& item : items) {
      objects.emplace(TextAt(item, "/metadata/uid"), WideObject{*type, item});
    }
  }
  return objects;
}

// The garbage collector honours this finalizer. nsctl's own DELETE of a Namespace overrides it.
bool OrphansItsDependents(const WideObject& object, const std::set<std::string>& going) {
  const bool is_ours_to_delete =
      object.IsNamespace() && going.contains(object.Ref().name) && !IsTerminating(object.json);
  return !is_ours_to_delete &&
         std::ranges::count(TextsAt(object.json, "/metadata/finalizers"), "orphan") > 0;
}

// The garbage collector takes an object once it has no owner left. Returns, by UID, the namespace
// with which each goes.
std::map<std::string, std::string> FollowOwners(const kube::Discovered& discovered,
                                                const WideObjects& objects,
                                                const std::set<std::string>& going) {
  std::map<std::string, std::string> doomed;
  std::multimap<std::string, std::string> owned;
  std::vector<std::string> next;
  for (const auto& [uid, object] : objects) {
    for (const Json& owner : ItemsAt(object.json, kOwners)) {
      owned.emplace(TextAt(owner, "/uid"), uid);
    }
    if (const std::string name = object.Ref().name; object.IsNamespace() && going.contains(name)) {
      doomed[uid] = name;
      next.push_back(uid);
    }
  }
  const auto stays = [&](const Json& owner) {
    // The garbage collector gives up on an object with an owner that it cannot look up: one of an
    // unknown type or, from Kubernetes 1.20, one in a namespace.
    if (!TypeNamedBy(owner, discovered.cluster_wide)) return true;
    const auto found = objects.find(TextAt(owner, "/uid"));
    return found != objects.end() && !doomed.contains(found->first) &&
           !IsTerminating(found->second.json);
  };
  while (!next.empty()) {
    const std::string owner = std::move(next.back());
    next.pop_back();
    if (OrphansItsDependents(objects.at(owner), going)) continue;
    for (auto [entry, end] = owned.equal_range(owner); entry != end; ++entry) {
      if (std::ranges::any_of(ItemsAt(objects.at(entry->second).json, kOwners), stays)) continue;
      if (doomed.emplace(entry->second, doomed.at(owner)).second) next.push_back(entry->second);
    }
  }
  return doomed;
}

Tie DependentOf(const std::string& ns, const WideObject& object) {
  const char* content = object.IsNamespace() ? ", and takes all that is in it"
                        : object.type.resource == "customresourcedefinitions"
                            ? ", and takes its objects from every namespace"
                            : "";
  return {.fate = Fate::kGoes,
          .object = object.Ref(),
          .inside = {"namespaces", ns, ns},
          .message = fmt::format("is owned by namespace {}{}", ns, content)};
}

// An owner reference from a cluster-wide object into a namespace is invalid, yet common.
void AddOwnersInside(ObjectCache& cluster, const WideObject& object,
                     const std::set<std::string>& going, std::vector<Tie>& ties) {
  for (const Json& owner : ItemsAt(object.json, kOwners)) {
    const kube::TypeRef type = TypeNamedBy(owner, cluster.discovered().types);
    if (!type) continue;
    const std::string path = type->CollectionPath(going.size() == 1 ? *going.begin() : "");
    for (const Json& item : cluster.List(path, ObjectCache::Detail::kMetadata).items) {
      const ObjectRef inside{type->Name(), TextAt(item, "/metadata/namespace"),
                             TextAt(item, "/metadata/name"), TextAt(item, "/metadata/uid")};
      if (inside.uid != TextAt(owner, "/uid") || !going.contains(inside.ns)) continue;
      ties.push_back({.object = object.Ref(),
                      .inside = inside,
                      .message = fmt::format("is owned by {} {}/{}, which the garbage collector "
                                             "does not follow from Kubernetes 1.20",
                                             type->kind, inside.ns, inside.name)});
    }
  }
}

SideEffects Arranged(SideEffects effects) {
  std::ranges::sort(effects.ties, {}, [](const Tie& tie) {
    return std::tie(tie.fate, tie.kind, tie.inside.ns, tie.object.type, tie.object.name);
  });
  for (Tie& tie : effects.ties) {
    tie.message = fmt::format("{}/{} {}", tie.object.type, tie.object.name, tie.message);
    const ObjectRef tied{tie.object.type, tie.inside.ns, tie.object.name, tie.object.uid};
    if (tie.inside.type == "services") effects.served_from_inside.push_back(tied);
    if (tie.kind == TieKind::kVolume && tie.fate == Fate::kStays) {
      effects.retained_volumes.push_back(tied);
    }
  }
  return effects;
}

}  // namespace

SideEffects TiesOf(ObjectCache& cluster, const std::vector<std::string>& going) {
  SideEffects effects;
  const WideObjects objects = ReadClusterWide(cluster, effects.unchecked);
  std::set<std::string> all_going(going.begin(), going.end());
  const std::map<std::string, std::string> doomed =
      FollowOwners(cluster.discovered(), objects, all_going);
  for (const auto& [uid, ns] : doomed) {
    const WideObject& object = objects.at(uid);
    if (object.IsNamespace() && !all_going.insert(object.Ref().name).second) continue;
    effects.ties.push_back(DependentOf(ns, object));
  }
  for (const auto& [uid, object] : objects) {
    for (Tie& tie : ReferencesOf(cluster, object.type, object.json)) {
      // What goes too cannot break, though a volume still needs its Secret to go.
      const bool is_moot = doomed.contains(uid) && (object.type.resource != "persistentvolumes" ||
                                                    tie.kind == TieKind::kHelmRelease);
      if (all_going.contains(tie.inside.ns) && !is_moot) effects.ties.push_back(std::move(tie));
    }
    if (!doomed.contains(uid)) AddOwnersInside(cluster, object, all_going, effects.ties);
  }
  return Arranged(std::move(effects));
}

SideEffects TiesOutside(ObjectCache& cluster, const std::set<std::string>& existing) {
  SideEffects effects;
  const WideObjects objects = ReadClusterWide(cluster, effects.unchecked);
  for (const auto& [uid, object] : objects) {
    for (Tie& tie : ReferencesOf(cluster, object.type, object.json)) {
      // It may be set aside for a claim or snapshot that has yet to be made.
      const bool is_unused = (tie.kind == TieKind::kVolume || tie.kind == TieKind::kSnapshot) &&
                             tie.inside.uid.empty();
      if (existing.contains(tie.inside.ns) || tie.fate == Fate::kGoes || is_unused) continue;
      effects.ties.push_back(std::move(tie));
    }
  }
  return Arranged(std::move(effects));
}

Task<absl::StatusOr<SideEffects>> FindSideEffects(TaskClient& client, const DeletionPlan& plan) {
  if (plan.namespaces.empty()) co_return SideEffects();
  const absl::StatusOr<kube::Discovered> discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();
  ObjectCache cluster(client, *discovered);
  const std::vector<std::string> names = NamesOf(plan.namespaces);
  const auto report = [&] { return TiesOf(cluster, names); };
  co_return co_await cluster.Settle(report);
}

}  // namespace nsctl::tools
