#include "tools/repair/drain.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "controller/sweep/stock_identity.h"
#include "kube/type_names.h"
#include "tools/inventory.h"

namespace nsctl::tools {
namespace {

// An owner or a deployment tool may create the objects again, and must not be fought for ever.
constexpr int kMaxDrainRounds = 3;

// Deletes between two looks at the labels of their namespaces.
constexpr std::size_t kDrainBatch = 64;

struct ClaimedObject {
  ObjectRef ref;
  kube::TypeRef type;
  bool terminating = false;
  std::vector<std::string> finalizers;
};

// By UID.
using ClaimedObjects = std::map<std::string, ClaimedObject>;

struct Drainer {
  Task<absl::Status> Run() {
    absl::Status status = co_await RehearseDeletes();
    if (!status.ok()) co_return status;
    absl::StatusOr<kube::Discovered> discovered = co_await client.Discover();
    if (!discovered.ok()) co_return discovered.status();
    if (!discovered->failed.empty()) {
      const kube::FailedGroup& api = discovered->failed.front();
      co_return absl::UnavailableError(
          fmt::format("cannot drain {}: {}", api.group_version, api.cause));
    }
    // An aggregated API may show, and delete, objects that belong to no one namespace.
    // Unchecked, every type with a domain counts as one, and then none could be drained.
    if (!discovered->unchecked.empty()) {
      co_return absl::FailedPreconditionError("cannot drain: " + discovered->unchecked);
    }
    std::erase_if(discovered->types, [](const auto& entry) { return entry.second->aggregated; });
    const std::vector<kube::Discovered> tiers = SplitIntoTiers(*discovered);

    const auto ask = [this](auto done) { return identity.Await([done] { done(true); }); };
    co_await client.Await<bool>(ask);
    for (int round = 0;; ++round) {
      const absl::StatusOr<ClaimedObjects> claimed = co_await FindClaimed(*discovered);
      if (!claimed.ok() || claimed->empty()) co_return claimed.status();
      if (round == kMaxDrainRounds) {
        const ObjectRef& example = claimed->begin()->second.ref;
        co_return absl::FailedPreconditionError(
            fmt::format("objects such as {}/{} in {} keep being created; stop what creates them",
                        example.type, example.name, example.ns));
      }
      for (const kube::Discovered& tier : tiers) {
        ClaimedObjects due = *claimed;
        std::erase_if(
            due, [&](const auto& entry) { return !tier.types.contains(entry.second.ref.type); });
        for (auto next = due.begin(); next != due.end();) {
          ClaimedObjects batch;
          while (next != due.end() && batch.size() < kDrainBatch) batch.insert(*next++);
          status = co_await DeleteBatch(batch);
          if (!status.ok()) co_return status;
        }
        co_await AwaitRelease(due);
      }
    }
  }

  Task<absl::Status> RehearseDeletes() {
    std::vector<kube::Call> calls;
    calls.reserve(namespaces.size());
    for (const NamespaceRef& ns : namespaces) {
      calls.push_back(DeleteByUid(kube::NamespacePath(ns.name), ns.uid, {.dry_run = true}));
    }
    const std::vector<absl::StatusOr<Json>> replies = co_await client.SendAll(calls);
    for (std::size_t index = 0; index < replies.size(); ++index) {
      if (replies[index].ok()) continue;
      const absl::StatusOr<Json> now = co_await ReadAgain(client, namespaces[index]);
      if (now.ok() ? IsTerminating(*now) : absl::IsNotFound(now.status())) continue;
      co_return Cannot("delete namespace " + namespaces[index].name, replies[index].status());
    }
    co_return absl::OkStatus();
  }

  // The types of `order`, then the rest, then pods, since one of them may be the operator.
  std::vector<kube::Discovered> SplitIntoTiers(kube::Discovered rest) const {
    const kube::Discovered all = rest;
    std::vector<kube::Discovered> tiers;
    for (const std::string& entry : options.controller.order) {
      const std::vector<kube::TypeRef> types = kube::ResolveTypeName(all, entry);
      if (types.empty() && options.on_warning) {
        options.on_warning(fmt::format("order: \"{}\" matches no type that can be drained", entry));
      }
      kube::Discovered& tier = tiers.emplace_back();
      for (const kube::TypeRef& type : types) tier.types.insert(rest.types.extract(type->Name()));
    }
    kube::Discovered pods;
    pods.types.insert(rest.types.extract("pods"));
    tiers.push_back(std::move(rest));
    tiers.push_back(std::move(pods));
    return tiers;
  }

  Task<absl::StatusOr<ClaimedObjects>> FindClaimed(const kube::Discovered& types) {
    ClaimedObjects claimed;
    std::set<std::string> forbidden;
    const std::vector<std::string> names = NamesOf(namespaces);
    const Inventory inventory = co_await TakeInventory(client, types, names, kSampleAll);
    for (const auto& [ns, holdings] : inventory) {
      for (const auto& [type, holding] : holdings) {
        if (absl::IsPermissionDenied(holding.status) && !drained_types.contains(type)) {
          forbidden.insert(type);
        } else if (!holding.status.ok()) {
          co_return Cannot(fmt::format("list {} in {}", type, ns), holding.status);
        }
        for (const auto& [finalizer, objects] : holding.claimed) {
          for (const Sample& sample : objects.samples) {
            const ClaimedObject object{
                {type, ns, sample.name, sample.uid}, holding.type, sample.deleted_at.has_value()};
            claimed.emplace(sample.uid, object).first->second.finalizers.push_back(finalizer);
          }
        }
      }
    }
    if (!forbidden.empty() && options.on_warning && !std::exchange(warned, true)) {
      options.on_warning(fmt::format("may not list {} types, such as {}, so cannot drain them",
                                     forbidden.size(), *forbidden.begin()));
    }
    // An object listed before its namespace's UID was confirmed belongs to that namespace.
    const absl::Status confirmed = co_await DropThoseOutOfBounds(claimed);
    if (!confirmed.ok()) co_return confirmed;
    co_return claimed;
  }

  // Those whose namespace has gone, or has come to be guarded.
  Task<absl::Status> DropThoseOutOfBounds(ClaimedObjects& claimed) {
    std::set<std::string> occupied;
    for (const auto& [uid, object] : claimed) occupied.insert(object.ref.ns);
    if (occupied.empty()) co_return absl::OkStatus();
    NamespaceQuery query;
    query.names.assign(occupied.begin(), occupied.end());
    const absl::StatusOr<NamespaceObjects> objects = co_await ReadNamespaces(client, query);
    if (!objects.ok()) co_return objects.status();
    std::set<std::string> in_bounds;
    for (const auto& [name, uid] : namespaces) {
      if (!occupied.contains(name) || TextAt(objects->at(name), "/metadata/uid") != uid) continue;
      const std::string why = guards.WhySpared(name, objects->at(name));
      if (!why.empty()) state.spared[name] = why;
      if (!state.spared.contains(name)) in_bounds.insert(name);
    }
    std::erase_if(claimed,
                  [&](const auto& entry) { return !in_bounds.contains(entry.second.ref.ns); });
    co_return absl::OkStatus();
  }

  Task<absl::Status> DeleteBatch(ClaimedObjects& batch) {
    absl::Status result = co_await DropThoseOutOfBounds(batch);
    if (!result.ok()) co_return result;
    std::vector<kube::Call> calls;
    std::vector<Change*> changes;
    for (const auto& [uid, object] : batch) {
      drained_types.insert(object.ref.type);
      Change& change =
          state.changes[uid] = {object.ref, Change::Result::kPending, DescribeWait(object)};
      if (object.terminating) continue;
      calls.push_back(DeleteByUid(object.type->ObjectPath(object.ref.ns, object.ref.name), uid));
      calls.back().request.as_user = identity.user();
      changes.push_back(&change);
    }
    const std::vector<absl::StatusOr<Json>> replies = co_await client.SendAll(calls);
    for (std::size_t index = 0; index < replies.size(); ++index) {
      const absl::Status& status = replies[index].status();
      // A conflict means that the name has passed to another object.
      if (status.ok() || absl::IsNotFound(status) || absl::IsAborted(status)) continue;
      const ObjectRef object = changes[index]->object;
      *changes[index] = ChangeFromError(object, status);
      result.Update(
          Cannot(fmt::format("delete {}/{} in {}", object.type, object.name, object.ns), status));
    }
    co_return result;
  }

  Task<void> AwaitRelease(ClaimedObjects& due) {
    for (Duration pause = std::chrono::milliseconds(100); !due.empty();
         pause = std::min<Duration>(2 * pause, std::chrono::seconds(1))) {
      kube::Discovered types;
      std::set<std::string> finalizers;
      for (const auto& [uid, object] : due) {
        types.types[object.ref.type] = object.type;
        finalizers.insert(object.finalizers.begin(), object.finalizers.end());
      }
      state.awaited = fmt::format("{} on {} object{}", fmt::join(finalizers, ", "), due.size(),
                                  due.size() == 1 ? "" : "s");
      co_await Sleep(client.clock(), pause);
      const absl::StatusOr<ClaimedObjects> left = co_await FindClaimed(types);
      // A failed read shows no release; the next round asks again.
      if (!left.ok()) continue;
      std::erase_if(due, [&](const auto& entry) { return !left->contains(entry.first); });
      for (auto& [uid, change] : state.changes) {
        if (due.contains(uid)) {
          change.detail = DescribeWait(due[uid] = left->at(uid));
        } else if (change.result == Change::Result::kPending &&
                   !state.spared.contains(change.object.ns)) {
          change = {change.object, Change::Result::kDone};
        }
      }
    }
    state.awaited.clear();
  }

  static std::string DescribeWait(const ClaimedObject& object) {
    return fmt::format("it waits for {}", fmt::join(object.finalizers, ", "));
  }

  Client& client;
  const std::vector<NamespaceRef>& namespaces;
  const Guards& guards;
  const DeleteOptions& options;
  DrainState& state;
  std::set<std::string> drained_types;
  bool warned = false;
  Observer nobody;
  controller::StockIdentity identity{client.api(), nobody, options.controller.test_cluster};
};

}  // namespace

Task<absl::Status> Drain(Client& client, const std::vector<NamespaceRef>& namespaces,
                         const Guards& guards, const DeleteOptions& options, DrainState& state) {
  Drainer drainer{client, namespaces, guards, options, state};
  co_return co_await drainer.Run();
}

}  // namespace nsctl::tools
