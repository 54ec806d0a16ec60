#include "deletion/inventory.h"

#include <boost/json/serialize.hpp>
#include <set>

#include "engine/sweep/count_objects.h"
#include "nsctl/text.h"

namespace nsctl::deletion {
namespace {

// Every type may ask this many namespaces at once, and all those lists wait in memory.
constexpr int kMostProbesOfOneType = 16;

void CountObject(TypeContent& content, const kube::ObjectMeta& meta, std::string_view json,
                 Keep keep) {
  ++content.count;
  if (keep.members) {
    Member& member = content.members.emplace_back(
        Member{meta.name, meta.uid, meta.terminating, meta.InGracePeriod(), meta.finalizers});
    const Json object = ParseJson(json);
    for (const Json& owner : ItemsAt(object, "/metadata/ownerReferences")) {
      member.owners.push_back(TextAt(owner, "/uid"));
    }
  }
  const auto add = [&](Sampled& group, const std::string& finalizer) {
    ++group.count;
    if (group.samples.size() >= keep.samples) return;
    const Json object = ParseJson(json);
    group.samples.push_back({meta.name, meta.uid,
                             text::ParseTimestamp(TextAt(object, "/metadata/deletionTimestamp")),
                             FinalizerManager(object, finalizer)});
  };
  const bool graceful = meta.terminating && content.type->IsPods() && meta.InGracePeriod();
  if (graceful) ++content.in_grace_period;
  if (!meta.terminating || (!graceful && meta.finalizers.empty())) add(content.undeleted, "");
  for (const std::string& finalizer : std::set(meta.finalizers.begin(), meta.finalizers.end())) {
    if (meta.terminating) add(content.held[finalizer], finalizer);
    if (policy::IsThirdPartyFinalizer(finalizer)) add(content.claimed[finalizer], finalizer);
  }
}

}  // namespace

Task<Inventory> TakeInventory(TaskClient& client, const kube::Discovered& discovered,
                              const std::vector<std::string>& namespaces, Keep keep) {
  Inventory inventory;
  if (namespaces.empty()) co_return inventory;
  for (const std::string& ns : namespaces) inventory[ns];
  policy::Planner planner({.objects_per_request = SweepConfig().objects_per_request,
                           .request_timeout = client.api().config().request_timeout});
  const auto names = std::make_shared<const std::vector<std::string>>(namespaces);
  auto next = discovered.types.begin();

  const TaskClient::Starter counter = [&](std::size_t, const std::function<void()>& finished) {
    const kube::TypeRef type = (next++)->second;
    const std::string name = type->Name();
    controller::CountParams params{.type = type,
                                   .namespaces = names,
                                   .whole = true,
                                   .priority = client.priority(),
                                   .width = std::min(client.width(), kMostProbesOfOneType)};
    params.on_object = [&, type, name](std::size_t index, const kube::ObjectMeta& meta,
                                       std::string_view json) {
      TypeContent& content = inventory[namespaces[index]][name];
      content.type = type;
      CountObject(content, meta, json, keep);
    };
    params.on_restart = [&inventory, name] {
      for (auto& [ns, contents] : inventory) contents.erase(name);
    };
    return controller::CountObjects(
        client.api(), planner, std::move(params),
        [&, type, name](std::size_t index, const absl::StatusOr<policy::ObjectCounts>& counts) {
          if (counts.ok() || client.IsStateless(type->group)) return;
          inventory[namespaces[index]][name] = {.type = type, .status = counts.status()};
        },
        [finished](std::int64_t) { finished(); });
  };
  co_await client.RunAll(discovered.types.size(), counter);
  co_return inventory;
}

std::vector<Unreadable> UnreadableIn(const kube::Discovered& discovered,
                                     const Inventory& inventory) {
  std::vector<Unreadable> unreadable;
  unreadable.reserve(discovered.failed.size());
  for (const kube::FailedGroup& failed : discovered.failed) {
    unreadable.push_back({failed.group_version, failed.cause});
  }
  if (!discovered.unchecked.empty()) {
    unreadable.push_back(
        {"customresourcedefinitions", discovered.unchecked, discovered.check_is_forbidden});
  }
  std::set<std::string> seen;
  for (const auto& [ns, contents] : inventory) {
    for (const auto& [type, content] : contents) {
      if (!content.status.ok() && seen.insert(type).second) {
        unreadable.push_back(UnreadableFrom(type, content.status));
      }
    }
  }
  return unreadable;
}

std::string FinalizerManager(const Json& object, const std::string& finalizer) {
  const std::string key = "v:" + boost::json::serialize(boost::json::string_view(finalizer));
  for (const Json& entry : ItemsAt(object, "/metadata/managedFields")) {
    const Json* owned = Find(entry, "/fieldsV1/f:metadata/f:finalizers");
    if (owned != nullptr && owned->is_object() && owned->get_object().contains(key)) {
      return TextAt(entry, "/manager");
    }
  }
  return {};
}

}  // namespace nsctl::deletion
