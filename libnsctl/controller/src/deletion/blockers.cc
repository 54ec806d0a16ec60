#include "deletion/blockers.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/serialize.hpp>

#include "deletion/inventory.h"
#include "deletion/namespace_reads.h"
#include "deletion/pods.h"
#include "kube/reader.h"
#include "nsctl/text.h"
#include "policy/conditions.h"
#include "policy/fence.h"

namespace nsctl::deletion {
namespace {

// Past this many objects with one cause, the rest share a blocker.
constexpr std::size_t kMostNamed = 10;

void AddPods(std::vector<StoppingPod> pods, std::vector<Blocker>& blockers) {
  // The caller's patience runs from the last deadline, so that one is always named.
  std::ranges::stable_sort(pods, std::greater(), &StoppingPod::deadline);
  for (std::size_t index = 0; index < pods.size() && index <= kMostNamed; ++index) {
    Blocker& blocker =
        blockers.emplace_back(Blocker{.kind = BlockerKind::kTerminatingPod, .type = "pods"});
    blocker.cause = "pods have yet to stop";
    if (index == kMostNamed) {
      blocker.count = std::ssize(pods) - static_cast<std::int64_t>(kMostNamed);
      blocker.message = fmt::format("{} more pods have yet to stop", blocker.count);
    } else {
      blocker.name = pods[index].name;
      blocker.node = pods[index].node;
      blocker.since = pods[index].deadline;
      blocker.message =
          fmt::format("pod {} has yet to stop on node {}", blocker.name, blocker.node);
    }
  }
}

void AddFinalizers(const std::string& type, const TypeContent& content,
                   std::vector<Blocker>& blockers) {
  for (const auto& [finalizer, objects] : content.held) {
    const Blocker common{.kind = BlockerKind::kObjectFinalizer,
                         .type = type,
                         .finalizer = finalizer,
                         .cause = "finalizer " + finalizer};
    for (const Sample& object : objects.samples) {
      Blocker& blocker = blockers.emplace_back(common);
      blocker.name = object.name;
      blocker.manager = object.manager;
      blocker.since = object.deleted_at;
      blocker.message = fmt::format("{}/{} waits for finalizer {}", type, object.name, finalizer);
    }
    if (const std::int64_t rest = objects.count - std::ssize(objects.samples); rest > 0) {
      Blocker& blocker = blockers.emplace_back(common);
      blocker.count = rest;
      blocker.message = fmt::format("{} more {} wait for finalizer {}", rest, type, finalizer);
    }
  }
}

void AddContent(const NamespaceContent& contents, const kube::NamespaceState& state,
                std::vector<Blocker>& blockers) {
  for (const auto& [type, content] : contents) AddFinalizers(type, content, blockers);
  const std::string failure(policy::RecordedFailure(state));
  for (const auto& [type, content] : contents) {
    if (!content.status.ok()) {
      const std::string error = text::MessageOf(text::Cannot("list " + type, content.status));
      blockers.push_back(
          {.kind = BlockerKind::kUnreadableType, .type = type, .message = error, .cause = error});
    } else if (const std::int64_t count = content.undeleted.count; count > 0) {
      blockers.push_back({.kind = BlockerKind::kContent,
                          .type = type,
                          .count = count,
                          .message = fmt::format("{} {} have yet to be deleted{}{}", count, type,
                                                 failure.empty() ? "" : ": ", failure),
                          .error = failure});
    }
  }
}

void AddOwnFinalizers(const std::string& name, const kube::NamespaceState& state,
                      std::vector<Blocker>& blockers) {
  const auto add = [&](BlockerKind kind, const std::string& finalizer) {
    const auto failure = std::ranges::find(
        state.conditions, policy::StepFailureCondition(finalizer), &kube::NamespaceCondition::type);
    const std::string error = failure == state.conditions.end() ? "" : failure->message;
    blockers.push_back(
        {.kind = kind,
         .type = "namespaces",
         .name = name,
         .finalizer = finalizer,
         .message = "the Namespace waits for its finalizer " + finalizer +
                    (error.empty() ? "" : ", whose clean-up step failed: " + error),
         .cause = finalizer == kube::kKubernetesFinalizer ? "" : "finalizer " + finalizer,
         .error = error});
  };
  for (const kube::NamespaceCondition& condition : state.conditions) {
    if (condition.type != policy::kLeftToStockCondition || condition.status != "True") continue;
    blockers.push_back({.kind = BlockerKind::kLeftToStock,
                        .message = "it is empty, and " + condition.message,
                        .cause = "left to the stock controller"});
  }
  for (const std::string& finalizer : state.metadata_finalizers)
    add(BlockerKind::kMetadataFinalizer, finalizer);
  for (const std::string& finalizer : state.spec_finalizers)
    add(BlockerKind::kSpecFinalizer, finalizer);
}

}  // namespace

Task<absl::StatusOr<std::vector<Explanation>>> ReadBlockers(TaskClient& client,
                                                            const std::vector<std::string>& names) {
  const std::set<std::string> distinct(names.begin(), names.end());
  const std::vector<std::string> sorted(distinct.begin(), distinct.end());
  const std::vector<absl::StatusOr<Json>> objects = co_await GetNamespaces(client, sorted);
  const absl::StatusOr<kube::Discovered> discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();
  const Keep keep{.samples = kMostNamed};
  Inventory inventory = co_await TakeInventory(client, *discovered, sorted, keep);

  const absl::StatusOr<WallTime> now = co_await client.AskServerTime();

  std::vector<Explanation> explanations;
  for (std::size_t index = 0; index < sorted.size(); ++index) {
    const std::string& name = sorted[index];
    Explanation& explanation = explanations.emplace_back(Explanation{.name = name});
    if (absl::IsNotFound(objects[index].status())) continue;
    if (!objects[index].ok())
      co_return text::Cannot("read namespace " + name, objects[index].status());
    const kube::NamespaceState state =
        kube::Reader().Namespace(boost::json::serialize(*objects[index]));
    explanation.uid = state.uid;
    if (now.ok()) explanation.explained_at = *now;
    explanation.deleted_at = text::ParseTimestamp(state.deleted_at);
    explanation.state =
        explanation.deleted_at ? Explanation::State::kTerminating : Explanation::State::kActive;
    if (!explanation.deleted_at) continue;

    // Once it is finalized, only its own finalizers keep it.
    if (state.has_kubernetes_finalizer) {
      for (const kube::FailedGroup& failed : discovered->failed) {
        const std::string cause =
            fmt::format("API {} is unavailable: {}", failed.group_version, failed.cause);
        explanation.blockers.push_back({.kind = BlockerKind::kDeadApi,
                                        .type = "apiservices",
                                        .name = failed.group_version,
                                        .message = cause,
                                        .cause = cause});
      }
      const NamespaceContent& contents = inventory[name];
      if (contents.contains("pods") && contents.at("pods").in_grace_period > 0) {
        const auto pods = co_await ListStoppingPods(client, name);
        if (!pods.ok()) co_return pods.status();
        AddPods(*pods, explanation.blockers);
      }
      AddContent(contents, state, explanation.blockers);
    }
    AddOwnFinalizers(name, state, explanation.blockers);
  }
  co_return explanations;
}

}  // namespace nsctl::deletion
