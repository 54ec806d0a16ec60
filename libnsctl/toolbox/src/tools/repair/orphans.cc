#include "tools/repair/orphans.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "deletion/inventory.h"
#include "deletion/pods.h"
#include "engine/orphans/remover.h"
#include "tools/namespaces.h"
#include "tools/ties/ties.h"

namespace nsctl::tools {
namespace {

// More would keep deletes queued for long after the check of their namespace's name.
constexpr int kOrphanedNamespacesAtOnce = 8;

Task<absl::Status> AddNamespaceNames(TaskClient& client, std::set<std::string>& names) {
  const kube::ListQuery all{.path = std::string(kube::kNamespacesPath)};
  const kube::ItemSink add = [&names](const kube::ObjectMeta& meta, std::string_view) {
    names.insert(meta.name);
  };
  const absl::Status status = co_await client.List(all, add);
  co_return status.ok() ? status : Cannot("list namespaces", status);
}

Task<OrphanReport> ListOutside(TaskClient& client, const kube::Discovered& discovered,
                               const std::set<std::string>& namespaces) {
  OrphanReport report{.unreadable = UnreadableIn(discovered, {})};
  std::vector<kube::TypeRef> types;
  for (const auto& [name, type] : discovered.types) {
    if (!client.IsStateless(type->group)) types.push_back(type);
  }
  const TaskClient::Starter list = [&](std::size_t index, const std::function<void()>& finished) {
    const std::string type = types[index]->Name();
    return kube::ListAll(
        client.api(), {.path = types[index]->CollectionPath(), .priority = client.priority()},
        [&, type](const kube::ObjectMeta& meta, std::string_view) {
          if (namespaces.contains(meta.ns) || !ValidateNamespaceName(meta.ns).ok()) return;
          report.orphans.push_back({{type, meta.ns, meta.name, meta.uid}, meta.finalizers});
        },
        [&report, type, finished](const absl::StatusOr<kube::PageInfo>& page) {
          if (!page.ok()) report.unreadable.push_back(UnreadableFrom(type, page.status()));
          finished();
        });
  };
  co_await client.RunAll(types.size(), list);
  co_return report;
}

// A proxy may narrow the list of namespaces, and one may have been created since. So each name that
// the report takes for absent is asked for.
Task<void> KeepOnlyTheProven(TaskClient& client, OrphanReport& report) {
  std::set<std::string> suspects;
  for (const Orphan& orphan : report.orphans) suspects.insert(orphan.object.ns);
  for (const Tie& tie : report.dangling) suspects.insert(tie.inside.ns);
  std::erase_if(suspects, [](const std::string& ns) { return !ValidateNamespaceName(ns).ok(); });
  const std::vector<std::string> names(suspects.begin(), suspects.end());
  const std::vector<absl::StatusOr<Json>> replies = co_await GetNamespaces(client, names);
  std::vector<std::size_t> unread;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (absl::IsNotFound(replies[index].status())) {
      suspects.erase(names[index]);
    } else if (!replies[index].ok()) {
      unread.push_back(index);
    }
  }
  if (!unread.empty()) {
    report.unreadable.push_back(
        {"namespaces",
         fmt::format("cannot tell whether {} unlisted ones exist, such as {}: {}", unread.size(),
                     names[unread[0]], MessageOf(replies[unread[0]].status())),
         kube::IsForbidden(replies[unread[0]].status())});
  }
  std::erase_if(report.orphans,
                [&](const Orphan& orphan) { return suspects.contains(orphan.object.ns); });
  std::erase_if(report.dangling, [&](const Tie& tie) { return suspects.contains(tie.inside.ns); });
}

void NoteLostNodes(ObjectCache& cluster, std::vector<Orphan>& orphans) {
  for (Orphan& orphan : orphans) {
    if (orphan.object.type != "pods") continue;
    const std::string node =
        TextAt(cluster.GetOrNull(PodPath(orphan.object.ns, orphan.object.name)), "/spec/nodeName");
    if (node.empty()) continue;
    const NodeState state = StateOfNode(cluster.Get(NodePath(node)));
    if (state == NodeState::kGone || state == NodeState::kNotReady) orphan.lost_node = node;
  }
}

}  // namespace

Task<absl::StatusOr<OrphanReport>> FindOrphans(TaskClient& client) {
  std::set<std::string> namespaces;
  const absl::Status listed = co_await AddNamespaceNames(client, namespaces);
  if (!listed.ok()) co_return listed;
  const absl::StatusOr<kube::Discovered> discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();
  OrphanReport report = co_await ListOutside(client, *discovered, namespaces);
  ObjectCache cluster(client, *discovered);
  const auto look_around = [&] { return TiesOutside(cluster, namespaces); };
  SideEffects outside = co_await cluster.Settle(look_around);
  report.dangling = std::move(outside.ties);
  report.unchecked = std::move(outside.unchecked);
  co_await KeepOnlyTheProven(client, report);
  const auto look_at_nodes = [&] {
    NoteLostNodes(cluster, report.orphans);
    return true;
  };
  co_await cluster.Settle(look_at_nodes);
  std::ranges::sort(report.orphans, {}, [](const Orphan& orphan) {
    return std::tie(orphan.object.ns, orphan.object.type, orphan.object.name);
  });
  std::ranges::sort(report.unreadable, {}, &Unreadable::type);
  co_return report;
}

Task<absl::StatusOr<std::vector<Change>>> DeleteOrphans(TaskClient& client,
                                                        std::vector<Orphan> orphans,
                                                        const InspectOptions& options) {
  const absl::StatusOr<kube::Discovered> discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();

  std::stable_partition(orphans.begin(), orphans.end(),
                        [](const Orphan& orphan) { return orphan.object.type == "pods"; });
  std::vector<Change> changes;
  changes.reserve(orphans.size());
  // By namespace: what to remove, and where in `changes` each belongs.
  std::map<std::string, std::pair<controller::OrphanParams, std::vector<std::size_t>>> orders;
  std::size_t settled = orphans.size();
  const auto on_progress = [&](std::size_t more) {
    if (options.on_progress) options.on_progress(settled += more, orphans.size());
  };
  for (const Orphan& orphan : orphans) {
    const ObjectRef& object = orphan.object;
    Change& change = changes.emplace_back(Change{object, Change::Result::kFailed});
    const auto type = discovered->types.find(object.type);
    if (type == discovered->types.end()) {
      change.detail = "its type is not being served";
    } else if (object.name.empty() || object.uid.empty() ||
               !ValidateNamespaceName(object.ns).ok()) {
      change.detail = "it lacks a name, a UID or a valid namespace";
    } else {
      auto& [order, places] = orders[object.ns];
      order.ns = object.ns;
      order.on_progress = on_progress;
      --settled;
      order.targets.push_back({type->second, object.name, object.uid});
      places.push_back(changes.size() - 1);
    }
  }
  auto next = orders.begin();
  const TaskClient::Starter remove = [&](std::size_t, const std::function<void()>& finished) {
    auto& work = (next++)->second;
    return controller::RemoveOrphans(client.api(), std::move(work.first),
                                     [&changes, &work, finished](std::vector<Change> made) {
                                       for (std::size_t i = 0; i < made.size(); ++i)
                                         changes[work.second[i]] = std::move(made[i]);
                                       finished();
                                     });
  };
  co_await client.RunAll(orders.size(), remove, kOrphanedNamespacesAtOnce);
  co_return changes;
}

}  // namespace nsctl::tools
