#include "tools/orphans.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "tools/inventory.h"
#include "tools/namespaces.h"

namespace nsctl::tools {
namespace {

Task<absl::Status> AddNamespaceNames(Client& client, std::set<std::string>& names) {
  const kube::ListQuery all{.path = std::string(kube::kNamespacesPath)};
  const kube::ItemSink add = [&names](const kube::ObjectMeta& meta, std::string_view) {
    names.insert(meta.name);
  };
  const absl::Status status = co_await client.List(all, add);
  co_return status.ok() ? status : Cannot("list namespaces", status);
}

Task<OrphanReport> ListOutside(Client& client, const kube::Discovered& discovered,
                               const std::set<std::string>& namespaces) {
  OrphanReport report{.unreadable = UnreadableIn(discovered, {})};
  std::vector<kube::TypeRef> types;
  for (const auto& [name, type] : discovered.types) {
    if (!client.IsStateless(type->group)) types.push_back(type);
  }
  const Client::Starter list = [&](std::size_t index, const std::function<void()>& finished) {
    const std::string type = types[index]->Name();
    return kube::ListAll(
        client.api(), {.path = types[index]->CollectionPath(), .priority = client.priority()},
        [&, type](const kube::ObjectMeta& meta, std::string_view) {
          if (namespaces.contains(meta.ns) || !ValidateNamespaceName(meta.ns).ok()) return;
          report.orphans.push_back({{type, meta.ns, meta.name, meta.uid}, meta.finalizers});
        },
        [&report, type, finished](const absl::StatusOr<kube::PageInfo>& page) {
          if (!page.ok()) report.unreadable.push_back({type, std::string(page.status().message())});
          finished();
        });
  };
  co_await client.RunAll(types.size(), list);
  co_return report;
}

// Why the namespace's other objects must stay; nothing once no pod is left.
Task<std::optional<Change>> BehindPods(Client& client, const ObjectRef& object) {
  const kube::Call first_pod{.request = {.target = kube::NamespacePath(object.ns) + "/pods?limit=1",
                                         .accept = kube::kAcceptMetadataList},
                             .verb = "list"};
  const absl::StatusOr<Json> pods = co_await client.Send(first_pod);
  if (!pods.ok()) {
    co_return Change{object, Change::Result::kFailed,
                     std::string(Cannot("check for pods", pods.status()).message())};
  }
  if (TextAt(*pods, "/kind").ends_with("List") && ItemsAt(*pods, "/items").empty() &&
      TextAt(*pods, "/metadata/continue").empty())
    co_return std::nullopt;
  co_return Change{object, Change::Result::kFailed, "pods of its namespace must go first"};
}

Task<Change> DeleteOrphan(Client& client, const kube::Discovered& discovered,
                          const ObjectRef& object) {
  using Result = Change::Result;
  const auto type = discovered.types.find(object.type);
  if (type == discovered.types.end()) {
    co_return Change{object, Result::kFailed, "its type is not being served"};
  }
  if (object.name.empty() || object.uid.empty() || !ValidateNamespaceName(object.ns).ok()) {
    co_return Change{object, Result::kFailed, "it lacks a name, a UID or a valid namespace"};
  }
  std::optional<Change> behind_pods;
  if (!type->second->IsPods()) behind_pods = co_await BehindPods(client, object);
  // Last before the DELETE, which can take no precondition on the namespace.
  const absl::StatusOr<Json> ns = co_await client.Get(kube::NamespacePath(object.ns));
  if (ns.ok()) co_return Change{object, Result::kSkipped, "its namespace exists"};
  if (!absl::IsNotFound(ns.status())) co_return ChangeFromError(object, ns.status());
  if (behind_pods) co_return *behind_pods;

  const std::string path = type->second->ObjectPath(object.ns, object.name);
  const kube::Call call = DeleteByUid(path, object.uid);
  const absl::StatusOr<Json> reply = co_await client.Send(call);
  const absl::Status& deleted = reply.status();
  if (absl::IsAborted(deleted))
    co_return Change{object, Result::kSkipped, "its name has been reused"};
  if (!deleted.ok()) co_return co_await ChangeFromFailedWrite(client, object, path, deleted);

  const absl::StatusOr<Json> after = co_await client.Get(path, kube::kAcceptMetadata);
  if (absl::IsNotFound(after.status())) co_return Change{object, Result::kDone};
  if (!after.ok())
    co_return ChangeFromError(object, Cannot("confirm that it went", after.status()));
  co_return Change{object, Result::kPending,
                   ItemsAt(*after, "/metadata/finalizers").empty() ? "it is in its grace period"
                                                                   : "a finalizer holds it"};
}

}  // namespace

Task<absl::StatusOr<OrphanReport>> FindOrphans(Client& client) {
  std::set<std::string> namespaces;
  absl::Status listed = co_await AddNamespaceNames(client, namespaces);
  if (!listed.ok()) co_return listed;
  const absl::StatusOr<kube::Discovered> discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();
  OrphanReport report = co_await ListOutside(client, *discovered, namespaces);

  // A namespace may have been created while its objects were being listed.
  listed = co_await AddNamespaceNames(client, namespaces);
  if (!listed.ok()) co_return listed;
  std::erase_if(report.orphans,
                [&](const Orphan& orphan) { return namespaces.contains(orphan.object.ns); });
  std::ranges::sort(report.orphans, {}, [](const Orphan& orphan) {
    return std::tie(orphan.object.ns, orphan.object.type, orphan.object.name);
  });
  std::ranges::sort(report.unreadable, {}, &Unreadable::type);
  co_return report;
}

Task<absl::StatusOr<std::vector<Change>>> DeleteOrphans(Client& client,
                                                        std::vector<Orphan> orphans) {
  const absl::StatusOr<kube::Discovered> discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();

  std::stable_partition(orphans.begin(), orphans.end(),
                        [](const Orphan& orphan) { return orphan.object.type == "pods"; });
  std::vector<Change> changes;
  changes.reserve(orphans.size());
  for (const Orphan& orphan : orphans) {
    Change change = co_await DeleteOrphan(client, *discovered, orphan.object);
    changes.push_back(std::move(change));
  }
  co_return changes;
}

}  // namespace nsctl::tools
