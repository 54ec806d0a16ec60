#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>

#include "base/duration.h"
#include "base/escape.h"
#include "tools/blockers.h"

namespace nsctl::tools {
namespace {

std::string WholeSeconds(Duration span) {
  return text::FormatDuration(std::chrono::floor<std::chrono::seconds>(span));
}

// Times come from another machine's clock, and may lie ahead or absurdly far back.
Duration Between(WallTime from, WallTime to) {
  const auto span = std::chrono::floor<std::chrono::seconds>(to.time_since_epoch()) -
                    std::chrono::floor<std::chrono::seconds>(from.time_since_epoch());
  return std::clamp<std::chrono::seconds>(span, {}, std::chrono::years(100));
}

std::string SetBy(const std::string& manager) {
  return manager.empty() ? "" : fmt::format(", set by \"{}\"", manager);
}

Blocker TerminatingPod(Session& session, const std::string& ns, const kube::ResourceType& pods,
                       const Sample& pod) {
  const WallTime now = session.client().clock().WallNow();
  const WallTime deadline = pod.deleted_at.value_or(now);
  const absl::StatusOr<Json> whole = session.Get(pods.ObjectPath(ns, pod.name));
  Blocker blocker{.kind = BlockerKind::kTerminatingPod,
                  .type = "pods",
                  .name = pod.name,
                  .node = whole.ok() ? TextAt(*whole, "/spec/nodeName") : "",
                  .since = pod.deleted_at};
  blocker.message = "pod " + pod.name + (blocker.node.empty() ? "" : " on node " + blocker.node);
  if (deadline > now) {
    blocker.message +=
        fmt::format(" has {} of its grace period left", WholeSeconds(Between(now, deadline)));
    blocker.advice = "Wait: its kubelet removes it once it has stopped.";
    blocker.next_step = Kubectl({"describe", "--namespace=" + ns}, "pods/" + pod.name);
    return blocker;
  }
  blocker.message += fmt::format(" is {} overdue", WholeSeconds(Between(deadline, now)));
  blocker.advice =
      "Only the node's kubelet can confirm that it has stopped. Bring the kubelet back, or, once "
      "you are sure that the pod no longer runs:";
  blocker.next_step =
      Kubectl({"delete", "--namespace=" + ns, "--grace-period=0", "--force"}, "pods/" + pod.name);
  return blocker;
}

void AddTerminatingPods(Session& session, const std::string& ns, const Holding& holding,
                        std::vector<Blocker>& blockers) {
  const Sampled& pods = holding.in_grace_period;
  for (const Sample& pod : pods.samples) {
    blockers.push_back(TerminatingPod(session, ns, *holding.type, pod));
  }
  if (const std::int64_t more = pods.count - std::ssize(pods.samples); more > 0) {
    blockers.push_back({.kind = BlockerKind::kTerminatingPod,
                        .type = "pods",
                        .count = more,
                        .message = fmt::format("{} more pods are terminating", more),
                        .advice = "See them with their nodes:",
                        .next_step = Kubectl({"get", "--namespace=" + ns, "-o", "wide"}, "pods")});
  }
}

void AddHeldObjects(const std::string& ns, const std::string& type, const std::string& finalizer,
                    const Sampled& held, WallTime now, std::vector<Blocker>& blockers) {
  const Blocker common{
      .kind = BlockerKind::kObjectFinalizer,
      .type = type,
      .finalizer = finalizer,
      .advice =
          "Get the controller that owns this finalizer running. If it is gone for good, this "
          "shows what skipping its clean-up would touch:",
      .next_step = {"nsctl", "unstick", ns, "--finalizer=" + finalizer}};
  for (const Sample& object : held.samples) {
    Blocker& blocker = blockers.emplace_back(common);
    blocker.name = object.name;
    blocker.manager = object.manager;
    blocker.since = object.deleted_at;
    blocker.message = fmt::format("{}/{} has waited {} for finalizer {}{}", type, object.name,
                                  WholeSeconds(Between(object.deleted_at.value_or(now), now)),
                                  finalizer, SetBy(object.manager));
  }
  if (const std::int64_t more = held.count - std::ssize(held.samples); more > 0) {
    Blocker& blocker = blockers.emplace_back(common);
    blocker.count = more;
    blocker.message = fmt::format("{} more {} wait for finalizer {}", more, type, finalizer);
  }
}

Blocker UndeletedContent(const std::string& ns, const Holding& holding, bool behind_pods) {
  const std::string type = holding.type->Name();
  Blocker blocker{
      .kind = BlockerKind::kContent,
      .type = type,
      .count = holding.undeleted.count,
      .message = fmt::format("{}: {} not deleted yet, such as {}", type, holding.undeleted.count,
                             holding.undeleted.samples[0].name)};
  if (behind_pods) {
    blocker.advice = "These go once the pods have gone.";
    blocker.next_step = Kubectl({"get", "--namespace=" + ns}, "pods");
  } else {
    blocker.advice = "A namespace controller deletes these. To do it from here:";
    blocker.next_step = {"nsctl", "delete", ns};
  }
  return blocker;
}

// Why the controller could not delete something is known to it alone: its rights may differ.
std::string RecordedFailure(const Json& ns) {
  for (const Json& condition : ItemsAt(ns, "/status/conditions")) {
    if (TextAt(condition, "/type") == "NamespaceDeletionContentFailure" &&
        TextAt(condition, "/status") == "True") {
      return "; its controller last reported: " +
             text::Abbreviate(TextAt(condition, "/message"), 600);
    }
  }
  return {};
}

Blocker SpecFinalizer(const std::string& ns, const std::string& finalizer, bool is_empty) {
  Blocker blocker{.kind = BlockerKind::kSpecFinalizer,
                  .type = "namespaces",
                  .name = ns,
                  .finalizer = finalizer,
                  .message = fmt::format("the namespace has {} in spec.finalizers", finalizer)};
  if (finalizer != kube::kOurFinalizer) {
    blocker.advice =
        "The controller that added it clears it, through the namespace's /finalize endpoint; "
        "editing the namespace cannot. Its labels and annotations may say which that is:";
    blocker.next_step = Kubectl({"get", "-o", "yaml"}, "namespaces/" + ns);
    return blocker;
  }
  blocker.advice = is_empty ? "The namespace controller clears it, and nothing is in its way. If "
                              "none is running:"
                            : "The namespace controller clears it once the rest is resolved. "
                              "Removing it by hand would leak what is left. If none is running:";
  blocker.next_step = {"nsctl", "delete", ns};
  return blocker;
}

Blocker MetadataFinalizer(const Json& ns, const std::string& finalizer, std::size_t index) {
  const std::string name = TextAt(ns, "/metadata/name");
  const std::string manager = FinalizerManager(ns, finalizer);
  const std::string path = fmt::format("/metadata/finalizers/{}", index);
  const boost::json::array patch{
      boost::json::object{{"op", "test"}, {"path", path}, {"value", finalizer}},
      boost::json::object{{"op", "remove"}, {"path", path}}};
  return {.kind = BlockerKind::kMetadataFinalizer,
          .type = "namespaces",
          .name = name,
          .finalizer = finalizer,
          .manager = manager,
          .message = fmt::format("the namespace has {} in metadata.finalizers{}", finalizer,
                                 SetBy(manager)),
          .advice =
              "The controller that set it clears it; no namespace controller does. If that is gone "
              "for good, this skips its clean-up:",
          .next_step = Kubectl({"patch", "--type=json", "--patch=" + boost::json::serialize(patch)},
                               "namespaces/" + name)};
}

}  // namespace

SuggestedCommand Kubectl(SuggestedCommand words, const std::string& operand) {
  words.insert(words.begin(), "kubectl");
  if (operand.starts_with('-')) words.emplace_back("--");
  words.push_back(operand);
  return words;
}

void AddContentBlockers(Session& session, const std::string& ns, const Holdings& holdings,
                        std::vector<Blocker>& blockers) {
  const WallTime now = session.client().clock().WallNow();
  const bool has_pods = holdings.contains("pods") && holdings.at("pods").count > 0;
  for (const auto& [type, holding] : holdings) {
    AddTerminatingPods(session, ns, holding, blockers);
    for (const auto& [finalizer, held] : holding.held) {
      AddHeldObjects(ns, type, finalizer, held, now, blockers);
    }
    if (holding.undeleted.count > 0) {
      blockers.push_back(UndeletedContent(ns, holding, has_pods && type != "pods"));
    }
  }
}

void AddNamespaceBlockers(const Json& ns, std::vector<Blocker>& blockers) {
  const std::size_t others = blockers.size();
  for (const std::string& finalizer : TextsAt(ns, "/spec/finalizers")) {
    blockers.push_back(SpecFinalizer(TextAt(ns, "/metadata/name"), finalizer, others == 0));
    if (finalizer == kube::kOurFinalizer) blockers.back().message += RecordedFailure(ns);
  }
  const std::vector<std::string> finalizers = TextsAt(ns, "/metadata/finalizers");
  for (std::size_t index = 0; index < finalizers.size(); ++index) {
    blockers.push_back(MetadataFinalizer(ns, finalizers[index], index));
  }
  for (std::size_t index = others; index < blockers.size(); ++index) {
    blockers[index].since = text::ParseTimestamp(TextAt(ns, "/metadata/deletionTimestamp"));
  }
}

}  // namespace nsctl::tools
