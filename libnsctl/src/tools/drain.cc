#include "tools/drain.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "kube/type_names.h"
#include "tools/deletion_plan.h"
#include "tools/inventory.h"
#include "tools/namespaces.h"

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

class Drainer {
 public:
  Drainer(BlockingClient& client, const DeletionPlan& plan, const DeleteOptions& options,
          const std::function<void(const std::string&)>& on_waiting)
      : client_(client),
        plan_(plan),
        namespaces_(plan.namespaces),
        options_(options),
        on_waiting_(on_waiting) {}

  DrainReport Run() {
    DrainReport report{.status = DrainAll(), .spared = spared_};
    if (!report.status.ok() && client_.GaveUp()) {
      report.status = absl::DeadlineExceededError("the drain did not finish");
    }
    for (auto& [uid, change] : changes_) report.changes.push_back(std::move(change));
    std::ranges::sort(report.changes, {}, [](const Change& change) {
      return std::tie(change.object.ns, change.object.type, change.object.name);
    });
    return report;
  }

 private:
  absl::Status DrainAll() {
    if (absl::Status allowed = RehearseDeletes(); !allowed.ok()) return allowed;
    absl::StatusOr<kube::Discovered> discovered = client_.Run(client_.Discover());
    if (!discovered.ok()) return discovered.status();
    if (!discovered->failed.empty()) {
      const kube::FailedGroup& api = discovered->failed.front();
      return absl::UnavailableError(
          fmt::format("cannot drain {}: {}", api.group_version, api.cause));
    }
    // An aggregated API may show, and delete, objects that belong to no one namespace.
    // Unchecked, every type with a domain counts as one, and then none could be drained.
    if (!discovered->unchecked.empty()) {
      return absl::FailedPreconditionError("cannot drain: " + discovered->unchecked);
    }
    std::erase_if(discovered->types, [](const auto& entry) { return entry.second->aggregated; });
    const std::vector<kube::Discovered> tiers = SplitIntoTiers(*discovered);

    for (int round = 0;; ++round) {
      const absl::StatusOr<ClaimedObjects> claimed = FindClaimed(*discovered);
      if (!claimed.ok() || claimed->empty()) return claimed.status();
      if (round == kMaxDrainRounds) {
        const ObjectRef& example = claimed->begin()->second.ref;
        return absl::FailedPreconditionError(
            fmt::format("objects such as {}/{} in {} keep being created; stop what creates them",
                        example.type, example.name, example.ns));
      }
      for (const kube::Discovered& tier : tiers) {
        ClaimedObjects due = *claimed;
        std::erase_if(
            due, [&](const auto& entry) { return !tier.types.contains(entry.second.ref.type); });
        if (due.empty()) continue;
        if (absl::Status deleted = DeleteClaimed(due); !deleted.ok()) return deleted;
        if (absl::Status released = AwaitRelease(std::move(due)); !released.ok()) return released;
      }
    }
  }

  absl::Status RehearseDeletes() {
    std::vector<kube::Call> calls;
    calls.reserve(namespaces_.size());
    for (const NamespaceRef& ns : namespaces_) {
      calls.push_back(DeleteByUid(kube::NamespacePath(ns.name), ns.uid, {.dry_run = true}));
    }
    auto ns = namespaces_.begin();
    for (const absl::StatusOr<Json>& reply : client_.Run(client_.SendAll(calls))) {
      const NamespaceRef& rehearsed = *ns++;
      if (reply.ok()) continue;
      const absl::StatusOr<Json> now = client_.Run(ReadOneAgain(client_, rehearsed));
      if (now.ok() ? IsTerminating(*now) : absl::IsNotFound(now.status())) continue;
      return Cannot("delete namespace " + rehearsed.name, reply.status());
    }
    return absl::OkStatus();
  }

  // The types of `order`, then the rest, then pods, since one of them may be the operator.
  std::vector<kube::Discovered> SplitIntoTiers(kube::Discovered rest) const {
    const kube::Discovered all = rest;
    std::vector<kube::Discovered> tiers;
    for (const std::string& entry : options_.controller.order) {
      const std::vector<kube::TypeRef> types = kube::ResolveTypeName(all, entry);
      if (types.empty() && options_.on_warning) {
        options_.on_warning(
            fmt::format("order: \"{}\" matches no type that can be drained", entry));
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

  absl::StatusOr<ClaimedObjects> FindClaimed(const kube::Discovered& types) {
    ClaimedObjects claimed;
    std::set<std::string> forbidden;
    for (const auto& [ns, holdings] :
         client_.Run(TakeInventory(client_, types, NamesOf(namespaces_), kSampleAll))) {
      for (const auto& [type, holding] : holdings) {
        if (absl::IsPermissionDenied(holding.status) && !drained_types_.contains(type)) {
          forbidden.insert(type);
        } else if (!holding.status.ok()) {
          return Cannot(fmt::format("list {} in {}", type, ns), holding.status);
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
    if (!forbidden.empty() && options_.on_warning && !std::exchange(warned_, true)) {
      options_.on_warning(fmt::format("may not list {} types, such as {}, so cannot drain them",
                                      forbidden.size(), *forbidden.begin()));
    }
    // An object listed before its namespace's UID was confirmed belongs to that namespace.
    return claimed.empty() ? claimed : KeepThoseInPlannedNamespaces(std::move(claimed));
  }

  absl::StatusOr<ClaimedObjects> KeepThoseInPlannedNamespaces(ClaimedObjects claimed) {
    std::set<std::string> occupied;
    for (const auto& [uid, object] : claimed) occupied.insert(object.ref.ns);
    std::vector<NamespaceRef> asked = namespaces_;
    std::erase_if(asked, [&](const NamespaceRef& ns) { return !occupied.contains(ns.name); });
    auto ns = asked.begin();
    for (const absl::StatusOr<Json>& now : client_.Run(ReadAgain(client_, asked))) {
      const std::string& name = (ns++)->name;
      if (now.ok()) {
        if (std::string why = WhySpared(*now, plan_, options_); !why.empty()) spared_[name] = why;
        if (!spared_.contains(name)) continue;
      } else if (!absl::IsNotFound(now.status()))
        return Cannot("read namespace " + name, now.status());
      std::erase_if(claimed, [&](const auto& entry) { return entry.second.ref.ns == name; });
    }
    return claimed;
  }

  absl::Status DeleteClaimed(ClaimedObjects due) {
    while (!due.empty()) {
      ClaimedObjects batch;
      while (!due.empty() && batch.size() < kDrainBatch) batch.insert(due.extract(due.begin()));
      const absl::StatusOr<ClaimedObjects> kept = KeepThoseInPlannedNamespaces(std::move(batch));
      absl::Status deleted = kept.ok() ? DeleteBatch(*kept) : kept.status();
      if (!deleted.ok()) return deleted;
    }
    return absl::OkStatus();
  }

  absl::Status DeleteBatch(const ClaimedObjects& due) {
    std::vector<kube::Call> calls;
    std::vector<Change*> changes;
    for (const auto& [uid, object] : due) {
      drained_types_.insert(object.ref.type);
      Change& change = changes_[uid] = {object.ref, Change::Result::kPending, DescribeWait(object)};
      if (object.terminating) continue;
      calls.push_back(DeleteByUid(object.type->ObjectPath(object.ref.ns, object.ref.name), uid));
      changes.push_back(&change);
    }
    absl::Status result;
    auto change = changes.begin();
    for (const absl::StatusOr<Json>& reply : client_.Run(client_.SendAll(calls))) {
      Change& sent = **change++;
      // A conflict means that the name has passed to another object.
      if (reply.ok() || absl::IsNotFound(reply.status()) || absl::IsAborted(reply.status()))
        continue;
      sent = ChangeFromError(sent.object, reply.status());
      result.Update(Cannot(
          fmt::format("delete {}/{} in {}", sent.object.type, sent.object.name, sent.object.ns),
          reply.status()));
    }
    return result;
  }

  absl::Status AwaitRelease(ClaimedObjects due) {
    for (Duration pause = std::chrono::milliseconds(100); !due.empty();
         pause = std::min<Duration>(2 * pause, std::chrono::seconds(1))) {
      kube::Discovered types;
      std::set<std::string> finalizers;
      for (const auto& [uid, object] : due) {
        types.types[object.ref.type] = object.type;
        finalizers.insert(object.finalizers.begin(), object.finalizers.end());
      }
      on_waiting_(fmt::format("{} on {} object{}", fmt::join(finalizers, ", "), due.size(),
                              due.size() == 1 ? "" : "s"));
      client_.Pause(pause);
      const absl::StatusOr<ClaimedObjects> left = FindClaimed(types);
      if (client_.GaveUp()) return NoReplyInTime();
      // A failed read shows no release; the next round asks again.
      if (!left.ok()) continue;
      std::erase_if(due, [&](const auto& entry) { return !left->contains(entry.first); });
      for (auto& [uid, change] : changes_) {
        if (due.contains(uid)) {
          change.detail = DescribeWait(due[uid] = left->at(uid));
        } else if (change.result == Change::Result::kPending &&
                   !spared_.contains(change.object.ns)) {
          change = {change.object, Change::Result::kDone};
        }
      }
    }
    return absl::OkStatus();
  }

  static std::string DescribeWait(const ClaimedObject& object) {
    return fmt::format("it waits for {}", fmt::join(object.finalizers, ", "));
  }

  BlockingClient& client_;
  const DeletionPlan& plan_;
  const std::vector<NamespaceRef>& namespaces_;
  const DeleteOptions& options_;
  const std::function<void(const std::string&)>& on_waiting_;
  // By UID.
  std::map<std::string, Change> changes_;
  std::map<std::string, std::string> spared_;
  std::set<std::string> drained_types_;
  bool warned_ = false;
};

}  // namespace

DrainReport Drain(BlockingClient& client, const DeletionPlan& plan, const DeleteOptions& options,
                  const std::function<void(const std::string&)>& on_waiting) {
  return Drainer(client, plan, options, on_waiting).Run();
}

}  // namespace nsctl::tools
