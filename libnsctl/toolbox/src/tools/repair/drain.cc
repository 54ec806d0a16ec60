#include "tools/repair/drain.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/sweep/impersonator.h"
#include "kube/type_names.h"
#include "tools/recorded_errors.h"
#include "tools/repair/drain_order.h"
#include "tools/repair/volumes_at_risk.h"

namespace nsctl::tools {
namespace {

// Deletes between two checks of the labels of their namespaces.
constexpr std::size_t kDrainBatch = 64;
constexpr Duration kFirstPause = std::chrono::milliseconds(100);
constexpr Duration kLongestPause = std::chrono::seconds(1);
// While a step waits, the errors of this many of its objects are read, this often.
constexpr std::size_t kMostErrorsRead = 10;
constexpr Duration kErrorInterval = std::chrono::seconds(5);
constexpr const char* kClaims = "persistentvolumeclaims";

struct Drainer {
  using enum Change::Result;

  Task<absl::Status> Run() {
    absl::Status status = co_await Prepare();
    for (bool is_first = true; status.ok(); is_first = false) {
      status = co_await Scan(discovered);
      if (!status.ok()) break;
      if (is_first) {
        for (const auto& [uid, object] : objects) original.insert(uid);
      }
      const DrainOrder order = Ordered();
      if (order.steps.empty()) {
        WarnOfThosePutBack(order.put_back);
        co_await AwaitVolumes();
        break;
      }
      status = co_await Rehearse(order.steps);
      if (status.ok()) status = co_await SeeThrough(order.steps.front());
    }
    co_return status;
  }

  Task<absl::Status> Prepare() {
    const std::vector<Change> rehearsed = co_await RehearseDeletes(client, namespaces);
    for (const Change& change : rehearsed) {
      if (change.result == kFailed) co_return absl::FailedPreconditionError(change.detail);
    }
    absl::StatusOr<kube::Discovered> found = co_await client.Discover();
    if (!found.ok()) co_return found.status();
    discovered = *std::move(found);
    if (!discovered.failed.empty()) {
      const kube::FailedGroup& api = discovered.failed.front();
      co_return absl::UnavailableError(
          fmt::format("cannot drain {}: {}", api.group_version, api.cause));
    }
    // An aggregated API may show, and delete, objects that belong to no one namespace.
    // Unchecked, every type with a domain counts as one, and then none could be drained.
    if (!discovered.unchecked.empty()) {
      co_return absl::FailedPreconditionError("cannot drain: " + discovered.unchecked);
    }
    std::erase_if(discovered.types, [](const auto& entry) { return entry.second->aggregated; });
    for (const std::string& entry : options.controller.order) {
      const std::vector<kube::TypeRef> types = kube::ResolveTypeName(discovered, entry);
      if (types.empty()) {
        Warn(fmt::format("order: \"{}\" matches no type that can be drained", entry));
      }
      for (const kube::TypeRef& type : types) rank_of.emplace(type->Name(), ranks);
      ++ranks;
    }
    const std::vector<std::string> names = NamesOf(namespaces);
    absl::StatusOr<VolumesAtRisk> at_risk = co_await FindVolumesAtRisk(client, discovered, names);
    if (!at_risk.ok()) co_return Cannot("tell which disks need a Secret", at_risk.status());
    volumes = *std::move(at_risk);
    const auto ask = [this](auto done) { return identity.Await([done] { done(true); }); };
    co_await client.Await<bool>(ask);
    if (!identity.objection().empty())
      co_return absl::FailedPreconditionError("cannot drain: " + identity.objection());
    co_return absl::OkStatus();
  }

  DrainOrder Ordered() const { return OrderDrain(objects, rank_of, ranks, original); }

  // Brings `objects`, and what has become of those that were deleted, up to date for these types.
  Task<absl::Status> Scan(const kube::Discovered& types) {
    const std::vector<std::string> names = NamesOf(namespaces);
    const Keep keep{.members = true};
    const Inventory inventory = co_await TakeInventory(client, types, names, keep);
    DrainObjects seen;
    std::set<std::string> forbidden;
    for (const auto& [ns, contents] : inventory) {
      for (const auto& [type, content] : contents) {
        if (absl::IsPermissionDenied(content.status) && !drained_types.contains(type)) {
          forbidden.insert(type);
        } else if (!content.status.ok()) {
          co_return Cannot(fmt::format("list {} in {}", type, ns), content.status);
        }
        for (const Member& member : content.members) {
          seen[member.uid] = {member, ns, content.type, volumes.contains(member.uid)};
        }
      }
    }
    if (!forbidden.empty() && !std::exchange(warned, true)) {
      Warn(fmt::format("may not list {} types, such as {}, so cannot drain them", forbidden.size(),
                       *forbidden.begin()));
    }
    for (auto& [uid, change] : state.changes) {
      if (change.result == kPending && types.types.contains(change.object.type)) {
        change = seen.contains(uid) ? Progress(seen.at(uid)) : Change{change.object, kDone};
      }
    }
    std::erase_if(objects, [&](const auto& entry) {
      return types.types.contains(entry.second.type->Name());
    });
    objects.merge(seen);
    absl::Status status = co_await MarkUsersOfClaims();
    // An object listed before its namespace's UID was confirmed belongs to that namespace.
    if (status.ok()) status = co_await DropThoseOutOfBounds();
    co_return status;
  }

  // A claim is not released while a pod uses it.
  Task<absl::Status> MarkUsersOfClaims() {
    std::map<std::string, std::map<std::string, DrainObject*>> claims;
    for (auto& [uid, object] : objects) {
      if (object.type->Name() == kClaims &&
          (object.must_go || !object.ForeignFinalizers().empty())) {
        claims[object.ns][object.name] = &object;
      }
    }
    for (auto& entry : claims) {
      const kube::ListQuery pods{.path = kube::NamespacePath(entry.first) + "/pods",
                                 .metadata_only = false};
      const kube::ItemSink mark = [&](const kube::ObjectMeta& meta, std::string_view json) {
        const Json pod = ParseJson(json);
        for (const Json& volume : ItemsAt(pod, "/spec/volumes")) {
          const auto claim = entry.second.find(TextAt(volume, "/persistentVolumeClaim/claimName"));
          if (claim == entry.second.end() || !objects.contains(meta.uid)) continue;
          claim->second->in_use = objects.at(meta.uid).must_go = true;
        }
      };
      const absl::Status listed = co_await client.List(pods, mark);
      if (!listed.ok()) co_return Cannot("list pods in " + entry.first, listed);
    }
    co_return absl::OkStatus();
  }

  // Those whose namespace has gone, or has come to be guarded.
  Task<absl::Status> DropThoseOutOfBounds() {
    std::set<std::string> occupied;
    for (const auto& [uid, object] : objects) {
      if (object.must_go || !object.ForeignFinalizers().empty()) occupied.insert(object.ns);
    }
    if (occupied.empty()) co_return absl::OkStatus();
    NamespaceQuery query;
    query.names.assign(occupied.begin(), occupied.end());
    const absl::StatusOr<NamespaceObjects> read = co_await ReadNamespaces(client, query);
    if (!read.ok()) co_return read.status();
    for (const auto& [name, uid] : namespaces) {
      if (!occupied.contains(name) || TextAt(read->at(name), "/metadata/uid") != uid) continue;
      const std::string why = guards.WhySpared(name, read->at(name));
      if (!why.empty()) state.spared[name] = why;
      if (!state.spared.contains(name)) occupied.erase(name);
    }
    std::erase_if(objects, [&](const auto& entry) { return occupied.contains(entry.second.ns); });
    co_return absl::OkStatus();
  }

  // A type of `order` is rehearsed only in its turn: admission may let nothing go before it.
  Task<absl::Status> Rehearse(const std::vector<DrainStep>& steps) {
    std::vector<std::string> uids;
    for (const DrainStep& step : steps) {
      std::ranges::copy(Undeleted(step), std::back_inserter(uids));
      if (step.rank < ranks) break;
    }
    co_return co_await Delete(uids, /*dry_run=*/true);
  }

  std::vector<std::string> Undeleted(const DrainStep& step) const {
    std::vector<std::string> uids(step.owners.begin(), step.owners.end());
    std::erase_if(uids, [this](const std::string& uid) { return objects.at(uid).terminating; });
    return uids;
  }

  // Once an owner has gone, what it owned is topmost, in case no garbage collector runs.
  Task<absl::Status> SeeThrough(DrainStep step) {
    kube::Discovered types;
    for (Duration pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
      for (const std::string& type : step.types) types.types[type] = discovered.types.at(type);
      drained_types.insert(step.types.begin(), step.types.end());
      state.awaited = DescribeWait(step);
      const absl::Status deleted = co_await DeleteOwners(step);
      if (!deleted.ok()) co_return deleted;
      if (pause == kLongestPause) co_await ReadErrors(step);
      // A failed read shows no release.
      for (absl::Status read = absl::UnknownError(""); !read.ok();) {
        co_await Sleep(client.clock(), pause);
        read = co_await Scan(types);
      }
      DrainOrder order = Ordered();
      if (order.steps.empty() || order.steps.front().rank != step.rank) break;
      step = std::move(order.steps.front());
    }
    state.awaited.clear();
    co_return absl::OkStatus();
  }

  Task<absl::Status> DeleteOwners(const DrainStep& step) {
    for (const std::string& uid : step.awaited) {
      if (objects.at(uid).terminating) state.changes.try_emplace(uid, Progress(objects.at(uid)));
    }
    const std::vector<std::string> due = Undeleted(step);
    for (std::size_t first = 0; first < due.size(); first += kDrainBatch) {
      absl::Status status = co_await DropThoseOutOfBounds();
      std::vector<std::string> batch;
      for (std::size_t index = first; index < std::min(due.size(), first + kDrainBatch); ++index) {
        if (objects.contains(due[index])) batch.push_back(due[index]);
      }
      if (status.ok()) status = co_await Delete(batch, /*dry_run=*/false);
      if (!status.ok()) co_return status;
    }
    co_return absl::OkStatus();
  }

  Task<absl::Status> Delete(const std::vector<std::string>& uids, bool dry_run) {
    std::vector<kube::Call> calls;
    for (const std::string& uid : uids) {
      const DrainObject& object = objects.at(uid);
      if (!dry_run && !state.changes.try_emplace(uid, Progress(object)).second) {
        co_return Fail(object, absl::UnknownError("it is still there after its delete"));
      }
      calls.push_back(
          DeleteByUid(object.type->ObjectPath(object.ns, object.name), uid, {.dry_run = dry_run}));
      calls.back().request.as_user = identity.user();
    }
    const std::vector<absl::StatusOr<Json>> replies = co_await client.SendAll(calls);
    absl::Status result;
    for (std::size_t index = 0; index < replies.size(); ++index) {
      const absl::Status& status = replies[index].status();
      // A conflict means that the name has passed to another object. The next scan judges both.
      if (status.ok() || kube::SaysNotFound(status) || absl::IsAborted(status)) continue;
      result.Update(Fail(objects.at(uids[index]), status));
    }
    co_return result;
  }

  absl::Status Fail(const DrainObject& object, const absl::Status& cause) {
    state.changes[object.uid] = {object.Ref(), kFailed, MessageOf(cause)};
    return Cannot(fmt::format("delete {}/{} in {}", object.type->Name(), object.name, object.ns),
                  cause);
  }

  Task<void> AwaitVolumes() {
    const auto is_spared = [this](const std::string& ns) { return state.spared.contains(ns); };
    for (const auto& [claim, volume] : volumes) {
      if (std::ranges::all_of(volume.secret_namespaces, is_spared)) continue;
      while (true) {
        const absl::StatusOr<bool> is_awaited = co_await IsBeingErased(client, volume);
        if (is_awaited.ok() && !*is_awaited) break;
        state.awaited = fmt::format("volume {} to be erased", volume.name);
        if (!is_awaited.ok()) state.awaited += " (" + MessageOf(is_awaited.status()) + ")";
        co_await Sleep(client.clock(), kLongestPause / 4);
      }
    }
    state.awaited.clear();
  }

  // The namespace is still active, so controllers can still write Events in it.
  Task<void> ReadErrors(const DrainStep& step) {
    if (client.clock().Now() < errors_due) co_return;
    errors_due = client.clock().Now() + kErrorInterval;
    ObjectCache cluster(client, discovered);
    const auto report = [&] {
      std::map<std::string, std::string> found;
      for (const std::string& uid : step.awaited) {
        const auto held = objects.find(uid);
        if (held == objects.end() || !held->second.terminating) continue;
        found[uid] = ErrorOfHeldObject(cluster, *held->second.type, held->second.Ref());
        if (found.size() == kMostErrorsRead) break;
      }
      return found;
    };
    errors = co_await cluster.Settle(report);
  }

  // For the end of a message; empty if the object's controller has recorded no error.
  std::string QuoteError(const std::string& uid) const {
    const auto error = errors.find(uid);
    return error == errors.end() || error->second.empty() ? "" : " (" + error->second + ")";
  }

  Change Progress(const DrainObject& object) const {
    return {object.Ref(), kPending,
            object.finalizers.empty()
                ? "it is being deleted"
                : fmt::format("it waits for {}{}", fmt::join(object.finalizers, ", "),
                              QuoteError(object.uid))};
  }

  std::string DescribeWait(const DrainStep& step) const {
    std::set<std::string> finalizers;
    std::string error;
    for (const std::string& uid : step.awaited) {
      if (error.empty()) error = QuoteError(uid);
      for (const std::string& name : objects.at(uid).ForeignFinalizers()) finalizers.insert(name);
    }
    if (finalizers.empty()) return "claims, and the pods that use them, to go";
    return fmt::format("{} on {} object{}{}", fmt::join(finalizers, ", "), step.awaited.size(),
                       step.awaited.size() == 1 ? "" : "s", error);
  }

  void WarnOfThosePutBack(const std::vector<ObjectRef>& put_back) const {
    if (put_back.empty()) return;
    Warn(fmt::format("objects such as {}/{} in {} came during the drain, and go with the namespace",
                     put_back[0].type, put_back[0].name, put_back[0].ns));
  }

  void Warn(const std::string& message) const {
    if (options.on_warning) options.on_warning(message);
  }

  TaskClient& client;
  const std::vector<NamespaceRef>& namespaces;
  const Guards& guards;
  const DeleteOptions& options;
  DrainState& state;

  kube::Discovered discovered;
  // Of the types of `order`.
  std::map<std::string, std::size_t> rank_of;
  std::size_t ranks = 0;
  VolumesAtRisk volumes;
  DrainObjects objects;
  std::set<std::string> original;
  std::set<std::string> drained_types;
  // By UID: what the controllers of some awaited objects have recorded.
  std::map<std::string, std::string> errors;
  TimePoint errors_due;
  bool warned = false;
  Observer nobody;
  controller::Impersonator identity{client.api(), nobody, options.controller};
};

}  // namespace

Task<absl::Status> Drain(TaskClient& client, const std::vector<NamespaceRef>& namespaces,
                         const Guards& guards, const DeleteOptions& options, DrainState& state) {
  Drainer drainer{client, namespaces, guards, options, state};
  co_return co_await drainer.Run();
}

}  // namespace nsctl::tools
