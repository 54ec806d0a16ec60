#include "tools/orphans.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "tools/inventory.h"
#include "tools/namespaces.h"

namespace nsctl::tools {
namespace {

absl::Status AddNamespaceNames(BlockingClient& client, std::set<std::string>& names) {
  const absl::Status status = client.List(
      {.path = std::string(kube::kNamespacesPath)},
      [&names](const kube::ObjectMeta& meta, std::string_view) { names.insert(meta.name); });
  return status.ok() ? status : Cannot("list namespaces", status);
}

OrphanReport ListOutside(BlockingClient& client, const kube::Discovered& discovered,
                         const std::set<std::string>& namespaces) {
  OrphanReport report{.unreadable = UnreadableIn(discovered, {})};
  std::vector<kube::TypeRef> types;
  for (const auto& [name, type] : discovered.types) {
    if (!client.IsStateless(type->group)) types.push_back(type);
  }
  client.RunAll(types.size(), [&](std::size_t index, const std::function<void()>& finished) {
    const std::string type = types[index]->Name();
    return kube::ListAll(
        client.api(), {.path = types[index]->CollectionPath()},
        [&, type](const kube::ObjectMeta& meta, std::string_view) {
          if (namespaces.contains(meta.ns) || !ValidateNamespaceName(meta.ns).ok()) return;
          report.orphans.push_back({{type, meta.ns, meta.name, meta.uid}, meta.finalizers});
        },
        [&report, type, finished](const absl::StatusOr<kube::PageInfo>& page) {
          if (!page.ok()) report.unreadable.push_back({type, std::string(page.status().message())});
          finished();
        });
  });
  return report;
}

// Why the namespace's other objects must stay; nothing once no pod is left.
std::optional<Change> BehindPods(BlockingClient& client, const ObjectRef& object) {
  const absl::StatusOr<Json> pods =
      client.Send({.request = {.target = kube::NamespacePath(object.ns) + "/pods?limit=1",
                               .accept = kube::kAcceptMetadataList},
                   .verb = "list"});
  if (!pods.ok()) {
    return Change{object, Change::Result::kFailed,
                  std::string(Cannot("check for pods", pods.status()).message())};
  }
  if (TextAt(*pods, "/kind").ends_with("List") && ItemsAt(*pods, "/items").empty() &&
      TextAt(*pods, "/metadata/continue").empty())
    return {};
  return Change{object, Change::Result::kFailed, "pods of its namespace must go first"};
}

Change DeleteOrphan(BlockingClient& client, const kube::Discovered& discovered,
                    const ObjectRef& object) {
  using Result = Change::Result;
  const auto type = discovered.types.find(object.type);
  if (type == discovered.types.end()) {
    return {object, Result::kFailed, "its type is not being served"};
  }
  if (object.name.empty() || object.uid.empty() || !ValidateNamespaceName(object.ns).ok()) {
    return {object, Result::kFailed, "it lacks a name, a UID or a valid namespace"};
  }
  const std::optional<Change> behind_pods =
      type->second->IsPods() ? std::nullopt : BehindPods(client, object);
  // Last before the DELETE, which can take no precondition on the namespace.
  const absl::Status ns = client.Get(kube::NamespacePath(object.ns)).status();
  if (ns.ok()) return {object, Result::kSkipped, "its namespace exists"};
  if (!absl::IsNotFound(ns)) return ChangeFromError(object, ns);
  if (behind_pods) return *behind_pods;

  const std::string path = type->second->ObjectPath(object.ns, object.name);
  const absl::Status deleted = client.Send(DeleteByUid(path, object.uid)).status();
  if (absl::IsAborted(deleted)) return {object, Result::kSkipped, "its name has been reused"};
  if (!deleted.ok()) return ChangeFromError(object, deleted);

  const absl::StatusOr<Json> after =
      client.Send({.request = {.target = path, .accept = kube::kAcceptMetadata}});
  if (absl::IsNotFound(after.status())) return {object, Result::kDone};
  if (!after.ok()) return ChangeFromError(object, Cannot("confirm that it went", after.status()));
  return {object, Result::kPending,
          ItemsAt(*after, "/metadata/finalizers").empty() ? "it is in its grace period"
                                                          : "a finalizer holds it"};
}

}  // namespace

absl::StatusOr<OrphanReport> FindOrphans(BlockingClient& client) {
  std::set<std::string> namespaces;
  if (auto listed = AddNamespaceNames(client, namespaces); !listed.ok()) return listed;
  const absl::StatusOr<kube::Discovered> discovered = client.Discover();
  if (!discovered.ok()) return discovered.status();
  OrphanReport report = ListOutside(client, *discovered, namespaces);

  // A namespace may have been created while its objects were being listed.
  if (auto listed = AddNamespaceNames(client, namespaces); !listed.ok()) return listed;
  std::erase_if(report.orphans,
                [&](const Orphan& orphan) { return namespaces.contains(orphan.object.ns); });
  std::ranges::sort(report.orphans, {}, [](const Orphan& orphan) {
    return std::tie(orphan.object.ns, orphan.object.type, orphan.object.name);
  });
  std::ranges::sort(report.unreadable, {}, &Unreadable::type);
  return report;
}

absl::StatusOr<std::vector<Change>> DeleteOrphans(BlockingClient& client,
                                                  std::vector<Orphan> orphans) {
  const absl::StatusOr<kube::Discovered> discovered = client.Discover();
  if (!discovered.ok()) return discovered.status();

  std::stable_partition(orphans.begin(), orphans.end(),
                        [](const Orphan& orphan) { return orphan.object.type == "pods"; });
  std::vector<Change> changes;
  changes.reserve(orphans.size());
  for (const Orphan& orphan : orphans) {
    changes.push_back(DeleteOrphan(client, *discovered, orphan.object));
  }
  return changes;
}

}  // namespace nsctl::tools
