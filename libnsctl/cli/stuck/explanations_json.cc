#include <boost/json/object.hpp>

#include "base/duration.h"
#include "explanations.h"
#include "pasteable.h"

namespace nsctl::cli {
namespace {

const char* BlockerKindName(BlockerKind kind) {
  switch (kind) {
    case BlockerKind::kDeadApi:
      return "dead_api";
    case BlockerKind::kConversionWebhook:
      return "conversion_webhook";
    case BlockerKind::kAdmissionWebhook:
      return "admission_webhook";
    case BlockerKind::kAdmissionPolicy:
      return "admission_policy";
    case BlockerKind::kUnreadableType:
      return "unreadable_type";
    case BlockerKind::kTerminatingPod:
      return "terminating_pod";
    case BlockerKind::kObjectFinalizer:
      return "object_finalizer";
    case BlockerKind::kSpecFinalizer:
      return "spec_finalizer";
    case BlockerKind::kMetadataFinalizer:
      return "metadata_finalizer";
    case BlockerKind::kContent:
      break;
  }
  return "content";
}

const char* NamespaceStateName(Explanation::State state) {
  if (state == Explanation::State::kAbsent) return "absent";
  return state == Explanation::State::kActive ? "active" : "terminating";
}

boost::json::value TimeOrNull(const std::optional<WallTime>& time) {
  if (!time) return nullptr;
  return boost::json::string(text::FormatTimestamp(*time));
}

}  // namespace

boost::json::array ToJson(const std::vector<Explanation>& explanations,
                          const Invocation& invocation) {
  boost::json::array list;
  for (const Explanation& explanation : explanations) {
    boost::json::array blockers;
    for (const Blocker& blocker : explanation.blockers) {
      blockers.push_back({{"kind", BlockerKindName(blocker.kind)},
                          {"type", blocker.type},
                          {"name", blocker.name},
                          {"count", blocker.count},
                          {"finalizer", blocker.finalizer},
                          {"manager", blocker.manager},
                          {"node", blocker.node},
                          {"webhook", blocker.webhook},
                          {"service", blocker.service},
                          {"since", TimeOrNull(blocker.since)},
                          {"depends_on_itself", blocker.depends_on_itself},
                          {"message", blocker.message},
                          {"advice", blocker.advice},
                          {"next_step", PasteableCommand(blocker.next_step, invocation)},
                          {"cause", blocker.cause}});
    }
    list.push_back({{"name", explanation.name},
                    {"state", NamespaceStateName(explanation.state)},
                    {"deleted_at", TimeOrNull(explanation.deleted_at)},
                    {"blockers", blockers}});
  }
  return list;
}

}  // namespace nsctl::cli
