#include "report.h"

#include <fmt/format.h>

#include <algorithm>

#include "../output.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/duration.h"
#include "base/escape.h"

namespace nsctl::cli {
namespace {

std::string ShellWord(const std::string& word) {
  const auto is_inert = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_./:=").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_inert)) return word;
  if (text::Printable(word) == word) {
    return "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
  }
  // What a terminal must not see is spelt out for the shell to rebuild.
  std::string spelt = "$'";
  for (const char c : word) {
    spelt += is_inert(c) ? std::string(1, c) : fmt::format("\\x{:02x}", c & 0xff);
  }
  return spelt + "'";
}

const char* ResultName(Change::Result result) {
  switch (result) {
    case Change::Result::kDone:
      return "done";
    case Change::Result::kPending:
      return "pending";
    case Change::Result::kSkipped:
      return "skipped";
    case Change::Result::kFailed:
      break;
  }
  return "failed";
}

const char* BlockerKindName(BlockerKind kind) {
  switch (kind) {
    case BlockerKind::kDeadApi:
      return "dead_api";
    case BlockerKind::kConversionWebhook:
      return "conversion_webhook";
    case BlockerKind::kAdmissionWebhook:
      return "admission_webhook";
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

void PrintBlockers(const std::vector<Blocker>& blockers, const Invocation& invocation) {
  for (auto blocker = blockers.begin(); blocker != blockers.end(); ++blocker) {
    PrintLine("  - " + blocker->message);
    // Neighbours with the same cure share it.
    const auto next = std::next(blocker);
    if (next != blockers.end() && next->advice == blocker->advice &&
        next->next_step == blocker->next_step) {
      continue;
    }
    PrintLine("    " + blocker->advice);
    PrintLine("      " + PasteableCommand(blocker->next_step, invocation));
  }
}

}  // namespace

InspectOptions InspectOptionsOf(const Invocation& invocation) {
  const ControllerConfig& config = invocation.settings.controller;
  return {config.client, config.discovery.stateless_groups};
}

ExitCode FailOn(const absl::Status& status) {
  return Fail(status, absl::IsInvalidArgument(status) ? ExitCode::kUsage : ExitCode::kFailure);
}

std::string PasteableCommand(const SuggestedCommand& command, const Invocation& invocation) {
  SuggestedCommand words = command;
  const auto add = [&words](const std::string& flag, const std::string& value) {
    if (!value.empty()) words.insert(std::ranges::find(words, "--"), flag + value);
  };
  add("--kubeconfig=", invocation.kubeconfig.path.string());
  add("--context=", invocation.kubeconfig.context);
  add("--as=", invocation.cluster.impersonate.user);
  add("--as-uid=", invocation.cluster.impersonate.uid);
  for (const std::string& group : invocation.cluster.impersonate.groups) add("--as-group=", group);
  std::ranges::transform(words, words.begin(), ShellWord);
  return fmt::format("{}", fmt::join(words, " "));
}

std::string Label(const ObjectRef& object) {
  if (object.ns.empty()) return "namespace " + object.name;
  return fmt::format("{}: {}/{}", object.ns, object.type, object.name);
}

boost::json::object ToJson(const ObjectRef& object) {
  return {
      {"type", object.type}, {"namespace", object.ns}, {"name", object.name}, {"uid", object.uid}};
}

void PrintUnreadable(const std::vector<Unreadable>& unreadable) {
  for (const auto& [type, cause] : unreadable) {
    PrintLine(fmt::format("{} could not be read and may hold more: {}", type, cause));
  }
}

boost::json::array ToJson(const std::vector<Unreadable>& unreadable) {
  boost::json::array list;
  for (const auto& [type, cause] : unreadable) list.push_back({{"type", type}, {"cause", cause}});
  return list;
}

void PrintChanges(const std::vector<Change>& changes, const std::string& done) {
  for (const Change& change : changes) {
    PrintLine(change.result == Change::Result::kDone
                  ? fmt::format("{} {}", Label(change.object), done)
                  : fmt::format("{} {}: {}", Label(change.object), ResultName(change.result),
                                change.detail));
  }
}

boost::json::array ToJson(const std::vector<Change>& changes) {
  boost::json::array list;
  for (const Change& change : changes) {
    boost::json::object entry = ToJson(change.object);
    entry["result"] = ResultName(change.result);
    entry["detail"] = change.detail;
    list.push_back(std::move(entry));
  }
  return list;
}

ExitCode ExitCodeFor(const std::vector<Change>& changes, bool partial) {
  const auto any = [&changes](Change::Result result) {
    return std::ranges::count(changes, result, &Change::result) > 0;
  };
  if (any(Change::Result::kFailed)) return ExitCode::kFailure;
  return partial || any(Change::Result::kPending) ? ExitCode::kFindings : ExitCode::kSuccess;
}

void PrintExplanations(const std::vector<Explanation>& explanations, const Invocation& invocation) {
  for (const Explanation& explanation : explanations) {
    if (&explanation != explanations.data()) PrintLine();
    std::string state = "is terminating";
    if (explanation.state == Explanation::State::kAbsent) state = "does not exist";
    if (explanation.state == Explanation::State::kActive) state = "is not being deleted";
    if (explanation.deleted_at) {
      state = "has been terminating since " + text::FormatTimestamp(*explanation.deleted_at);
    }
    PrintLine(fmt::format("namespace {} {}", explanation.name, state));
    PrintBlockers(explanation.blockers, invocation);
  }
}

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
                          {"next_step", PasteableCommand(blocker.next_step, invocation)}});
    }
    list.push_back({{"name", explanation.name},
                    {"state", NamespaceStateName(explanation.state)},
                    {"deleted_at", TimeOrNull(explanation.deleted_at)},
                    {"blockers", blockers}});
  }
  return list;
}

}  // namespace nsctl::cli
